// NOT A BANK: it stands in for one in the demo. It writes transfers to a file, and confirms each some seconds later.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Hono } from "hono";
import { type BankEvent, signatureOf, Transfer } from "../src/bank.ts";
import { appUrl, dataDir } from "../src/settings.ts";

const DELAY_MS = Number(process.env.STAND_IN_BANK_DELAY_MS ?? 10_000);

type Entry = Transfer & { id: string; key: string; confirmed?: boolean };

export function standInBank() {
  const file = join(dataDir, "stand-in-bank.json");
  const entries: Entry[] = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];

  function save() {
    mkdirSync(dataDir, { recursive: true });
    writeFileSync(`${file}.new`, JSON.stringify(entries, null, 2));
    renameSync(`${file}.new`, file);
  }

  function confirmLater(entry: Entry) {
    const event: BankEvent = {
      id: `paid-${entry.id}`,
      transferId: entry.id,
      reference: entry.reference,
      status: "paid",
    };
    const body = JSON.stringify(event);
    const request = { method: "POST", headers: { "x-signature": signatureOf(body) }, body };
    setTimeout(async () => {
      const response = await fetch(`${appUrl}/webhooks/bank`, request).catch(() => undefined);
      if (!response?.ok) return confirmLater(entry);
      entry.confirmed = true;
      save();
    }, DELAY_MS);
  }

  for (const entry of entries) if (!entry.confirmed) confirmLater(entry);

  return new Hono().post("/transfers", async (c) => {
    const transfer = Transfer.parse(await c.req.json());
    const key = c.req.header("idempotency-key") ?? randomUUID();
    let entry = entries.find((earlier) => earlier.key === key);
    if (!entry) {
      entry = { ...transfer, id: randomUUID(), key };
      entries.push(entry);
      save();
      confirmLater(entry);
    }
    return c.json({ id: entry.id });
  });
}
