// The fixtures are what the first release left when it was killed at its busiest. Add to them; never change them.
import { createHash } from "node:crypto";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sql } from "../../scripts/postgres.mjs";
import { createRunner, defineTool, postgresStore } from "../../src/index.ts";
import { scriptedTransport } from "../../src/testing/index.ts";
import { folder } from "../store/samples.ts";
import { describeWithPostgres } from "../store/with-postgres.ts";

const fixtures = join(import.meta.dirname, "../fixtures");
const SLOW_MACHINE_MS = 120_000;
/** Each run of the fixtures was sent with an idempotency key. */
const runIdOf = (key) => createHash("sha256").update(key).digest("hex").slice(0, 32);

async function goesOn(where) {
  const provider = scriptedTransport({ script: () => "Done." });
  const effects = [];
  const tool = (name, needsApproval) =>
    defineTool({ name, needsApproval, execute: ({ order }) => `number ${effects.push(`${name} ${order}`)}` });
  const tools = [tool("refund", true), tool("charge", false)];
  const runner = await createRunner({ ...where, config: provider.config, transport: provider, env: {}, tools });
  onTestFinished(() => runner.close());
  const { runs } = runner;
  const resultOf = (runId) => runs.get(runId, { waitMs: SLOW_MACHINE_MS });
  const ends = async (key) =>
    expect(await resultOf(runIdOf(key))).toMatchObject({ status: "completed", text: "Done." });
  const lastRequest = (words) => provider.requests.findLast(({ text }) => text.includes(words));
  const gist = (words) => lastRequest(words).messages.map(({ role, text }) => `${role}: ${text.slice(0, 30)}`);

  const paused = await runs.list({ status: "paused", reason: "approval" });
  expect(paused.map(({ sessionId }) => sessionId).sort()).toEqual(["compacted", "paused"]);
  await runner.work();

  // Killed in a tool, with a steering message in its journal and three messages behind it.
  for (const key of ["killed", "followup", "collect-1", "collect-2"]) await ends(key);
  expect(gist("Charge order 4.")).toEqual([
    "user: Charge order 4.",
    "assistant: ",
    "tool: Outcome unknown: the run was i",
    "user: Send a receipt too.",
    "assistant: Done.",
    "user: Is it paid?",
    "assistant: Done.",
    "user: One more thing.\n\nAnd another.",
  ]);

  // Killed in a request; not begun, with an image; and approved, but not yet gone on with.
  for (const key of ["thinking", "queued", "decided"]) await ends(key);
  expect(gist("Think hard.")).toEqual(["user: Think hard."]);
  expect(lastRequest("What is this?").messages).toMatchObject([{ images: 1 }]);
  expect(effects).toEqual(["refund 3"]);

  // Paused, with a steering message that waits for it.
  expect(await resultOf(runIdOf("paused"))).toMatchObject({ pending: [{ callId: "c1", args: { order: "2" } }] });
  await runs.decide(runIdOf("paused"), { c1: { approved: true, args: { order: "20" } } });
  await ends("paused");
  await expect.poll(() => lastRequest("And say sorry.")?.text, { timeout: SLOW_MACHINE_MS }).toContain("number 2");

  // Paused after a compaction, and asked for news meanwhile.
  const asked = await runner.submit({ sessionId: "compacted", prompt: "Any news?", whilePaused: "answer" });
  expect(await resultOf(asked.runId)).toMatchObject({ runId: runIdOf("compacted"), status: "paused", text: "Done." });
  await runs.decide(runIdOf("compacted"), { c1: true });
  await ends("compacted");
  expect(lastRequest("Any news?").text).toMatch(/asked about a kettle.*Still waiting.*number 3/s);

  // A chat turn that waits for its client's tool.
  const history = [
    { role: "user", content: "Where am I?" },
    {
      role: "assistant",
      content: [
        { type: "text", text: "Let me look." },
        { type: "toolCall", id: "c1", name: "locate", arguments: {} },
      ],
    },
    { role: "toolResult", toolCallId: "c1", toolName: "locate", content: "In the shop." },
  ];
  const [waiting] = await runs.list({ reason: "external_tool" });
  const turn = await runner.submitChat({ sessionId: "chat", history });
  expect(await resultOf(turn.runId)).toMatchObject({ runId: waiting.runId, status: "completed" });
  expect(gist("Where am I?")).toEqual(["user: Where am I?", "assistant: Let me look.", "tool: In the shop."]);

  expect(effects).toEqual(["refund 3", "refund 20", "refund 1"]);
  expect(provider.requests.filter(({ rejected }) => rejected)).toEqual([]);
}

test("the runs in a busy file inbox of format 1 go on", { timeout: SLOW_MACHINE_MS }, async () => {
  const stateDir = folder();
  cpSync(join(fixtures, "inbox-1-busy"), stateDir, { recursive: true });
  await goesOn({ stateDir });
});

describeWithPostgres("a busy database at migration 1", (server) => {
  test("has its runs go on", { timeout: SLOW_MACHINE_MS }, async () => {
    const url = await server.createDatabase();
    await sql(url, readFileSync(join(fixtures, "database-1-busy.sql"), "utf8"));
    const store = await postgresStore(url);
    onTestFinished(() => store.close());
    await goesOn({ store });
  });
});
