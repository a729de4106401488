// The agents of the gateway that the console is tested against.
import { pathToFileURL } from "node:url";

const { agentTool, defineTool } = await import(new URL("index.js", pathToFileURL(process.argv[1])));
const parameters = { type: "object", properties: { amount: { type: "number" } } };

const tools = [
  defineTool({
    name: "pay",
    description: "Pays.",
    parameters,
    needsApproval: true,
    execute: ({ amount }) => `Paid ${amount}.`,
  }),
  defineTool({
    name: "refund",
    description: "Refunds once the bank confirms.",
    durable: true,
    async execute(_, { step, waitFor }) {
      const ticket = await step("open", () => 7);
      const reply = await waitFor(`confirmed:${ticket}`, { details: { ticket }, timeoutMs: 86_400_000 });
      return `The bank said ${JSON.stringify(reply)}.`;
    },
  }),
  defineTool({ name: "hang", description: "Never ends.", execute: () => new Promise(() => {}) }),
  agentTool({ name: "researcher", description: "Looks things up.", system: "Answer in one line." }),
];

export default {
  agents: {
    desk: { system: "At the desk.", tools, externalTools: [{ name: "locate", description: "Locates.", parameters }] },
    clerk: { system: "A clerk." },
  },
};
