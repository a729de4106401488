// What every inbox must do. `open` gives an empty one.
import { expect, test } from "vitest";
import type { Inbox, Job } from "../../src/store/inbox.ts";

export function job(runId: string, more: Partial<Job> = {}): Job {
  const input = { prompt: `do ${runId}` };
  return { runId, sessionId: "s", state: "queued", acceptedAt: 1000, updatedAt: 1000, starts: 0, input, ...more };
}

export function set(inbox: Inbox, runId: string, change: Partial<Job>, sessionId = "s") {
  return inbox.update(sessionId, (open) => ({
    jobs: open.filter((job) => job.runId === runId).map((job) => ({ ...job, ...change })),
  }));
}

export const order = async (inbox: Inbox, id = "s") => (await inbox.openJobs(id)).map((job) => job.runId);

export function inboxContract(open: () => Promise<Inbox>): void {
  test("keeps a session's jobs in order of arrival, whatever happens to them", async () => {
    const inbox = await open();
    for (const id of ["c", "a", "b"]) expect(await inbox.add(job(id))).toBeUndefined();
    await set(inbox, "c", { state: "paused" });
    await set(inbox, "a", { state: "ended" });
    await set(inbox, "c", { state: "queued" });
    expect(await order(inbox)).toEqual(["c", "b"]);
    expect(await inbox.get("a")).toEqual(job("a", { state: "ended" }));
    expect(await inbox.get("nobody")).toBeUndefined();
  });

  test("stores one job for a run id, even when sessions race for it", async () => {
    const inbox = await open();
    const racers = Array.from({ length: 12 }, (_, n) => job("r", { sessionId: `s${n % 3}`, bodyHash: `${n}` }));
    const answers = await Promise.all(racers.map((racer) => inbox.add(racer)));
    const stored = await inbox.get("r");
    expect(answers.filter((answer) => answer === undefined)).toHaveLength(1);
    expect(answers.filter(Boolean)).toEqual(Array(11).fill(stored));
    expect(await inbox.depth()).toEqual({ queued: 1, running: 0 });
  });

  test("lets `admit` hold a limit under a race, and never asks it about a repeat", async () => {
    const inbox = await open();
    const admit = (open: readonly Job[]) => {
      if (open.length >= 3) throw new RangeError("full");
    };
    const answers = await Promise.allSettled(Array.from({ length: 8 }, (_, n) => inbox.add(job(`r${n}`), admit)));
    const refusals = answers.flatMap((answer) => (answer.status === "rejected" ? [answer.reason] : []));
    expect(refusals).toEqual(Array(5).fill(new RangeError("full")));
    const [first = ""] = await order(inbox);
    expect(await inbox.add(job(first), admit)).toEqual(job(first));
  });

  test("loses none of a session's racing updates", async () => {
    const inbox = await open();
    await inbox.add(job("r"));
    const bump = () => inbox.update("s", (open) => ({ jobs: open.map((job) => ({ ...job, starts: job.starts + 1 })) }));
    await Promise.all(Array.from({ length: 20 }, bump));
    expect((await inbox.get("r"))?.starts).toBe(20);
  });

  test("hands back what a change returns or throws", async () => {
    const inbox = await open();
    expect(await inbox.update("s", (open) => ({ jobs: [], seen: open.length }))).toEqual({ jobs: [], seen: 0 });
    const refuse = () => {
      throw new RangeError("no");
    };
    await expect(inbox.update("s", refuse)).rejects.toThrow(RangeError);
  });

  test("reopens an ended job once, at the back", async () => {
    const inbox = await open();
    await inbox.add(job("a"));
    await inbox.add(job("b"));
    expect(await inbox.reopen(job("a"))).toBe(false);
    await set(inbox, "a", { state: "ended", starts: 2 });
    expect(await inbox.reopen(job("a", { starts: 1 }))).toBe(false);
    const again = job("a", { starts: 2 });
    expect((await Promise.all([inbox.reopen(again), inbox.reopen(again)])).sort()).toEqual([false, true]);
    expect(await order(inbox)).toEqual(["b", "a"]);
  });

  test("knows its depth, and which sessions have work", async () => {
    const inbox = await open();
    await inbox.add(job("a", { sessionId: "old", state: "running", acceptedAt: 1 }));
    await inbox.add(job("b", { sessionId: "old", acceptedAt: 2 }));
    await inbox.add(job("c", { sessionId: "new", acceptedAt: 3 }));
    await inbox.add(job("d", { sessionId: "asleep", state: "paused" }));
    await inbox.add(job("e", { sessionId: "expiring", state: "paused", wakeAt: 5000 }));
    expect(await inbox.depth()).toEqual({ queued: 2, running: 1 });
    expect(await inbox.sessionsWithWork(4999)).toEqual(["old", "new"]);
    expect(await inbox.sessionsWithWork(5000)).toEqual(["old", "new", "expiring"]);
  });

  test("keeps any text exactly", async () => {
    const inbox = await open();
    const odd = job("r", { sessionId: "a/../\0'\"é😀", input: { prompt: "\0 \ud800 \\u0000 \r\n\u2028" } });
    await inbox.add(odd);
    expect(await inbox.openJobs(odd.sessionId)).toEqual([odd]);
    expect(await inbox.sessionsWithWork(0)).toEqual([odd.sessionId]);
  });

  test("gives a delivery to one claimant at a time, until it is settled", async () => {
    const inbox = await open();
    await inbox.update("s", () => ({ deliveries: [{ id: "d", body: "{}", attempts: 0, dueAt: 100 }] }));
    expect(await inbox.claimDeliveries(99, 200, 5)).toEqual([]);
    const claims = await Promise.all([inbox.claimDeliveries(100, 200, 5), inbox.claimDeliveries(100, 200, 5)]);
    expect(claims.flat()).toEqual([{ id: "d", body: "{}", attempts: 1, dueAt: 200 }]);
    await inbox.settleDelivery("d", 150);
    expect(await inbox.claimDeliveries(150, 300, 5)).toMatchObject([{ attempts: 2 }]);
    await inbox.settleDelivery("d");
    expect(await inbox.claimDeliveries(9999, 10_000, 5)).toEqual([]);
  });

  test("prunes old jobs, but none that is open", async () => {
    const inbox = await open();
    const states = ["queued", "running", "paused", "ended", "joined"] as const;
    for (const state of states) await inbox.add(job(state, { state }));
    await inbox.add(job("recent", { state: "ended", updatedAt: 2000 }));
    expect(await inbox.prune(2000)).toBe(2);
    expect(await order(inbox)).toEqual(["queued", "running", "paused"]);
    expect([await inbox.get("ended"), (await inbox.get("recent"))?.runId]).toEqual([undefined, "recent"]);
  });
}
