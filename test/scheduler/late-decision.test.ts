import { expect, onTestFinished, test } from "vitest";
import { sleep } from "../../src/core/clock.ts";
import { createRunner, defineTool } from "../../src/index.ts";
import { localInbox } from "../../src/store/local/inbox.ts";
import { InboxState } from "../../src/store/local/state.ts";
import { memoryStore, scriptedTransport, virtualClock } from "../../src/testing/index.ts";

const APPROVAL_MS = 10_000;
const SLOW_MS = 2_000;

/** The run is answering a message as its approval expires, and the decision is on its way all that time. */
test.each(["check", "write"])("a decision with a slow %s is refused, or else stands", async (slowPart) => {
  const clock = virtualClock();
  const state = new InboxState();
  const inbox = localInbox({
    state,
    async commit(record) {
      if (slowPart === "write" && record.jobs?.[0]?.resume?.approvals?.c1) await sleep(clock, SLOW_MS);
      state.apply(record);
    },
  });
  async function validate(value) {
    if (slowPart === "check" && value.changed) await sleep(clock, SLOW_MS);
    return { value };
  }
  const parameters = {
    "~standard": { version: 1, vendor: "test", validate, jsonSchema: { input: () => ({ type: "object" }) } },
  };
  let hasPaid = false;
  const pay = defineTool({ name: "pay", parameters, needsApproval: true, execute: () => (hasPaid = true) });
  const script = [
    { calls: [{ id: "c1", name: "pay" }] },
    { text: "Not yet.", delayMs: APPROVAL_MS },
    { text: "Over.", delayMs: 5_000 },
  ];
  const transport = scriptedTransport({ script, clock });
  const config = { ...transport.config, timeouts: { approvalMs: APPROVAL_MS } };
  const store = { ...memoryStore(), inbox: async () => inbox };
  const runner = await createRunner({ config, env: {}, clock, transport, store, tools: [pay] });
  onTestFinished(() => runner.close());
  await clock.hold(runner.work());

  const { runId, sessionId } = await runner.submit({ prompt: "Pay." });
  await runner.runs.get(runId, { waitMs: 1_000 });
  await runner.submit({ sessionId, prompt: "Any news?", whilePaused: "answer" });
  await sleep(clock, APPROVAL_MS - SLOW_MS / 2);
  const deciding = runner.runs.decide(runId, { c1: { approved: true, args: { changed: true } } });
  const isAcknowledged = await deciding.then(Boolean, () => false);

  expect(await runner.runs.get(runId, { waitMs: 60_000 })).toMatchObject({ status: "completed" });
  expect({ isAcknowledged, hasPaid }).toEqual({ isAcknowledged: slowPart === "write", hasPaid: slowPart === "write" });
});
