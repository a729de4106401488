// A server made with the official SDK for the revision 2026-07-28. As a program, it speaks only that, on stdio.
import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const text = (words) => ({ content: [{ type: "text", text: words }] });

export function shop(state = { log: [] }) {
  const server = new McpServer({ name: "shop", version: "1" }, { instructions: "Prices are in euros." });
  const region = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  server.registerTool("stock", { inputSchema: region }, (args) => text(`3 in ${args.region}`));
  server.registerTool("unlock", {}, async () => {
    await state.unlock();
    return text("Unlocked.");
  });
  if (state.isUnlocked) server.registerTool("audit", {}, () => text("All is well."));
  server.registerTool("refund", {}, ({ mcpReq }) => {
    const form = z.object({ amount: z.number() });
    if (mcpReq.requestState() !== "ticket-1") {
      state.log.push("opened");
      const inputRequests = { size: inputRequired.elicit({ message: "How much?", requestedSchema: form }) };
      return inputRequired({ inputRequests, requestState: "ticket-1" });
    }
    const given = acceptedContent(mcpReq.inputResponses, "size", form);
    if (given) state.log.push(`paid ${given.amount}`);
    return text(given ? "Paid." : "Not paid.");
  });
  return server;
}

if (process.argv[2] === "--stdio") serveStdio(() => shop(), { legacy: "reject" });
