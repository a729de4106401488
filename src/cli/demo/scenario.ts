// The demo's job, its files, and the two scripted providers that make it difficult.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../config/types.ts";
import { faults, type Script, type ScriptedReply, scriptedProvider, type Turn } from "../../testing/index.ts";

export const ORDERS = ["1001", "1002", "1003"];
export const JOB = "Ship each order in orders.txt with ship.mjs, exactly once, then write report.md.";
export const LEDGER = "shipped.log";
export const PROVIDERS = ["demo-primary", "demo-backup"] as const;

/** The last order is slow to confirm, which leaves time to kill the run in the middle of the call. */
const SHIP = `import { appendFileSync } from "node:fs";
const order = process.argv[2];
appendFileSync("${LEDGER}", order + "\\n");
setTimeout(() => console.log("Shipped " + order), order === "${ORDERS.at(-1)}" ? 10_000 : 0);
`;

export function stockWorkspace(folder: string): void {
  const rates = Array.from(
    { length: 240 },
    (_, zone) => `Zone ${zone}: parcels leave daily, and cost ${4 + (zone % 9)}.`,
  );
  writeFileSync(join(folder, "orders.txt"), `${ORDERS.join("\n")}\n`);
  writeFileSync(join(folder, "ship.mjs"), SHIP);
  writeFileSync(join(folder, LEDGER), "");
  for (const name of ["north", "south", "east"]) writeFileSync(join(folder, `rates-${name}.txt`), rates.join("\n"));
}

const says = (text: string): ScriptedReply => ({ text, gapMs: 25 });
const reads = (path: string): ScriptedReply => ({ calls: [{ name: "read", args: { path } }], delayMs: 120 });
const ships = (order: string): ScriptedReply => ({
  ...says(`Shipping order ${order}.`),
  calls: [{ name: "exec", args: { command: `node ship.mjs ${order}` } }],
});
const REPORT = `# Shipped\n\n${ORDERS.map((order) => `- ${order}\n`).join("")}`;

/** In turn, then `otherwise` for ever. A request for a summary is answered out of turn. */
function inTurn(turns: Turn[], summary: Turn, otherwise: Turn): Script {
  return ({ tools, toolChoice }) =>
    !tools.includes("exec") || toolChoice === "none" ? summary : (turns.shift() ?? otherwise);
}

export async function startProviders(): Promise<{ config: Config; close(): Promise<unknown> }> {
  const primary = await scriptedProvider({
    name: PROVIDERS[0],
    keys: ["demo-key-revoked", "demo-key-working"],
    script: inTurn(
      [
        faults.auth(),
        reads("orders.txt"),
        faults.rateLimit({ retryAfterMs: 2000 }),
        faults.cut({ ...ships("1001"), text: "There are three orders, so I will begin with the", gapMs: 120 }),
        ships("1001"),
      ],
      faults.overloaded(),
      faults.overloaded(),
    ),
  });
  const backup = await scriptedProvider({
    name: PROVIDERS[1],
    api: "anthropic",
    contextWindow: 8000,
    hideWindow: true,
    script: inTurn(
      [
        ships("1002"),
        reads("rates-north.txt"),
        reads("rates-south.txt"),
        reads("rates-east.txt"),
        ships("1003"),
        { ...says("I do not know whether 1003 went out, so I will look and not ship it again."), ...reads(LEDGER) },
        { calls: [{ name: "write", args: { path: "report.md", content: REPORT } }] },
        says("Orders 1001, 1002 and 1003 are shipped, each once. The list is in report.md."),
      ],
      { text: "Orders 1001 and 1002 are shipped. The rates are read. Order 1003 and the report remain.", delayMs: 300 },
      says("I am the demo's script and have no more lines. Set an API key to talk to a real model."),
    ),
  });
  const config: Config = {
    model: primary.model,
    fallbacks: [backup.model],
    providers: { ...primary.config.providers, ...backup.config.providers },
    tools: { approval: "allow" },
  };
  return { config, close: () => Promise.all([primary.close(), backup.close()]) };
}
