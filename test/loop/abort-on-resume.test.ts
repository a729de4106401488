import { expect, test } from "vitest";
import { agentTool, createRunner, defineTool } from "../../src/index.ts";
import { memoryStore, scriptedTransport, virtualClock } from "../../src/testing/index.ts";

/** Calls `onStart` while the start of a tool is being written. */
function watchingStarts(store, onStart) {
  return {
    ...store,
    async open(...args) {
      const journal = await store.open(...args);
      const append = (entries) => {
        if (entries.some(({ type }) => type === "tool.start")) onStart();
        return journal.append(entries);
      };
      return { ...journal, append };
    },
  };
}

test("an abort just before a half-done child is resumed does not report the child as not run", async () => {
  const clock = virtualClock();
  const delegate = { calls: [{ name: "helper", args: { prompt: "Pay." } }] };
  const transport = scriptedTransport({ clock, script: [delegate, { calls: [{ name: "pay" }] }, "Paid.", "Done."] });
  const pay = defineTool({ name: "pay", needsApproval: true, execute: () => "ok" });
  const abort = new AbortController();
  let armed = false;
  const store = watchingStarts(memoryStore(), () => armed && abort.abort());
  const tools = [agentTool({ name: "helper", tools: [pay] })];
  const runner = await createRunner({ config: transport.config, transport, clock, store, tools });

  const { pending } = await runner.run({ sessionId: "s", prompt: "Go." });
  armed = true;
  const aborted = await runner.resume({
    sessionId: "s",
    approvals: { [pending[0].callId]: true },
    signal: abort.signal,
  });
  expect(aborted.status).toBe("aborted");

  expect(await runner.resume({ sessionId: "s" })).toMatchObject({ status: "completed", text: "Done." });
  expect(transport.requests.at(-1).messages.at(-1)).toMatchObject({ role: "tool", text: "Paid." });
});
