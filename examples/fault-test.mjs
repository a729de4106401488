// Puts a tool through bad weather on each protocol, on virtual time, and checks that it acts once.
import assert from "node:assert/strict";
import { createRunner, defineTool } from "keelson";
import { faults, memoryStore, scriptedTransport, virtualClock } from "keelson/testing";

for (const api of ["openai-chat", "openai-responses", "anthropic", "gemini"]) {
  let sent = 0;
  const sendMail = defineTool({ name: "send_mail", execute: () => `Mail ${++sent} sent.` });
  const send = { calls: [{ name: "send_mail" }] };

  const clock = virtualClock();
  const script = [
    faults.cut(send),
    faults.overloaded(),
    send,
    faults.rateLimit({ retryAfterMs: 30_000 }),
    faults.stall(),
    {},
    "Sent.",
  ];
  const transport = scriptedTransport({ api, clock, script });
  const runner = await createRunner({
    config: transport.config,
    tools: [sendMail],
    store: memoryStore(),
    transport,
    clock,
  });
  const result = await runner.run({ prompt: "Send the mail." });
  await runner.close();

  assert.equal(result.text, "Sent.");
  assert.equal(sent, 1);
  console.log(`${api}: sent once, through ${result.recoveries.length} faults`);
}
