import { appendFileSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { fileStore } from "../../src/store/file/index.ts";
import { memoryStore } from "../../src/store/memory.ts";
import { inboxContract, job, order, set } from "./inbox-contract.ts";

function folder() {
  const dir = mkdtempSync(join(tmpdir(), "keelson-inbox-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

async function openIn(dir: string) {
  const store = fileStore(dir);
  onTestFinished(() => store.close());
  return { store, inbox: await store.inbox() };
}

describe("the memory inbox", () => inboxContract(() => memoryStore().inbox()));

describe("the file inbox", () => {
  inboxContract(async () => (await openIn(folder())).inbox);

  test("comes back as it was, without a line that a crash tore", async () => {
    const dir = folder();
    const first = await openIn(dir);
    for (const id of ["a", "b", "c"]) await first.inbox.add(job(id));
    await set(first.inbox, "a", { state: "ended" });
    await first.inbox.reopen(job("a"));
    await first.inbox.update("s", () => ({ deliveries: [{ id: "d", body: "x", attempts: 0, dueAt: 0 }] }));
    await first.store.close();
    appendFileSync(join(dir, "inbox/log.jsonl"), '{"jobs":[{"runId":"torn","sess');

    const second = await openIn(dir);
    await second.inbox.add(job("e"));
    await second.store.close();
    const { inbox } = await openIn(dir);
    expect(await order(inbox)).toEqual(["b", "c", "a", "e"]);
    expect(await inbox.claimDeliveries(0, 1, 5)).toHaveLength(1);
  });

  test("moves closed jobs out of its log, and still finds, reopens and prunes them", async () => {
    const dir = folder();
    const first = await openIn(dir);
    await first.inbox.add(job("waiting"));
    for (let n = 0; n < 60; n++) {
      await first.inbox.add(job(`r${n}`, { input: { prompt: "x".repeat(50_000) } }));
      await set(first.inbox, `r${n}`, { state: "ended", input: undefined });
    }
    await first.store.close();
    expect(statSync(join(dir, "inbox/log.jsonl")).size).toBeLessThan(1_500_000);
    expect(readdirSync(join(dir, "inbox/closed"))).toContain("r0.json");

    const { inbox } = await openIn(dir);
    expect(await inbox.add(job("r0"))).toMatchObject({ state: "ended" });
    expect(await inbox.reopen(job("r1"))).toBe(true);
    await inbox.prune(2000);
    expect([await inbox.get("r0"), await inbox.get("r59")]).toEqual([undefined, undefined]);
    expect(await order(inbox)).toEqual(["waiting", "r1"]);
  });

  test("comes back whole from a log of many short lines and some very long ones", async () => {
    const dir = folder();
    const promptOf = (index) => "é🙂".repeat(index % 100 === 7 ? 30_000 : index);
    const jobs = Array.from({ length: 300 }, (_, index) => ({
      ...job(`j${index}`),
      input: { prompt: promptOf(index) },
    }));
    let { store, inbox } = await openIn(dir);
    await Promise.all(jobs.map((each) => inbox.add(each)));
    // The second start reads what the first has rewritten.
    for (const _ of [1, 2]) {
      await store.close();
      ({ store, inbox } = await openIn(dir));
      expect(await inbox.openJobs(jobs[0].sessionId)).toEqual(jobs);
    }
  });

  test("knows how much input it holds", async () => {
    const { inbox } = await openIn(folder());
    await inbox.add(job("a", { input: { prompt: "é".repeat(500) } }));
    await set(inbox, "a", { state: "running" });
    expect(inbox.heldBytes?.()).toBe(1013);
    await set(inbox, "a", { state: "ended", input: undefined });
    expect(inbox.heldBytes?.()).toBe(0);
  });

  test("belongs to one gateway at a time", async () => {
    const dir = folder();
    await openIn(dir);
    await expect(openIn(dir)).rejects.toThrow(/Another gateway is using/);
  });
});
