import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { createRunner } from "keelson";
import { memoryStore, scriptedTransport, virtualClock } from "keelson/testing";
import { supportAgent } from "../src/agent.ts";
import type { Bank, Transfer } from "../src/bank.ts";

const DAY_MS = 86_400_000;

/** Starts a refund, which a manager approves after three days. */
async function approvedRefund(t: TestContext) {
  const transfers: Transfer[] = [];
  const bank: Bank = { transfer: async (transfer) => `t${transfers.push(transfer)}` };
  const clock = virtualClock();
  const call = { id: "call_1", name: "refund", args: { orderId: "N-1", dollars: 40 } };
  const transport = scriptedTransport({ clock, script: [{ calls: [call] }, "Here is the outcome."] });
  const agents = { support: supportAgent(bank) };
  const runner = await createRunner({ config: transport.config, transport, clock, store: memoryStore(), agents });
  t.after(() => runner.close());
  await runner.work();

  const context = { accountId: "customer@north" };
  const { runId, sessionId } = await runner.submit({ agent: "support", prompt: "Refund my kettle.", context });
  const status = async () => (await runner.runs.get(runId, { waitMs: 1000 }))?.status;
  await clock.advance(3 * DAY_MS);
  assert.equal(await status(), "paused");
  assert.equal(transfers.length, 0);

  await runner.runs.decide(runId, { [call.id]: { approved: true, args: { orderId: "N-1", dollars: 25 } } });
  const toldToModel = () => transport.requests.at(-1)?.text ?? "";
  return { runner, clock, sessionId, transfers, status, toldToModel };
}

test("a refund waits three days for a manager, and three more for the bank", async (t) => {
  const { runner, clock, sessionId, transfers, status, toldToModel } = await approvedRefund(t);
  await clock.advance(3 * DAY_MS);
  assert.equal(await status(), "paused");

  await runner.signal({ sessionId, name: "transfer:t1", payload: { status: "paid" } });
  assert.equal(await status(), "completed");
  assert.match(toldToModel(), /"transfer":"paid"/);
  assert.deepEqual(transfers, [{ account: "customer@north", dollars: 25, reference: sessionId }]);
});

test("a bank that is silent for a week is not asked again", async (t) => {
  const { clock, transfers, status, toldToModel } = await approvedRefund(t);
  await clock.advance(8 * DAY_MS);
  assert.equal(await status(), "completed");
  assert.match(toldToModel(), /"transfer":"unconfirmed"/);
  assert.equal(transfers.length, 1);
});
