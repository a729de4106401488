// A support bot whose large refunds wait for a person. The pause outlives the runner that made it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRunner, defineTool } from "keelson";
import { scriptedProvider } from "keelson/testing";
import { z } from "zod";

const refund = defineTool({
  name: "refund",
  description: "Refund an order of the signed-in customer",
  parameters: z.object({ order: z.string(), dollars: z.number().positive() }),
  needsApproval: ({ dollars }) => dollars > 50,
  execute({ order, dollars }, { context, idempotencyKey }) {
    console.log(`Refunding $${dollars} on ${order} to ${context.customer}`);
    return { refunded: dollars, reference: idempotencyKey };
  },
});

// A scripted model keeps this offline. Leave `config` out to use the key in your environment.
const provider = await scriptedProvider({
  script: [{ calls: [{ name: "refund", args: { order: "A-17", dollars: 120 } }] }, "Your $120 is on its way."],
});
const stateDir = mkdtempSync(join(tmpdir(), "support-bot-"));
const options = { config: provider.config, tools: [refund], stateDir };
const ticket = { sessionId: "ticket-1", context: { customer: "customer-7" } };

const frontDesk = await createRunner(options);
const paused = await frontDesk.run({
  ...ticket,
  system: "You are a shop's support agent.",
  prompt: "Order A-17 came broken.",
});
await frontDesk.close();
console.log(`${paused.status}: ${paused.pending.map(({ tool, args }) => `${tool} ${JSON.stringify(args)}`)}`);

const backOffice = await createRunner(options);
const approvals = Object.fromEntries(paused.pending.map(({ callId }) => [callId, true]));
console.log((await backOffice.resume({ ...ticket, approvals })).text);

await backOffice.close();
await provider.close();
rmSync(stateDir, { recursive: true });
