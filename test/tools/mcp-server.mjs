// A small MCP server that can misbehave. It speaks stdio, or streamable HTTP when given a port.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

const [log, port] = process.argv.slice(2);
const text = (words) => ({ content: [{ type: "text", text: String(words) }] });

const tools = {
  echo: ({ result }) => result,
  env: ({ name }) => text(process.env[name]),
  pid: () => text(process.pid),
  child: () => text(spawn("sleep", ["100"], { stdio: ["ignore", "ignore", "inherit"] }).pid),
  hang: () => new Promise(() => {}),
  die: () => process.exit(1),
  refuse: () => Promise.reject(new Error("Not today")),
  "odd.name": () => text("dot"),
  odd_name: () => text("underscore"),
  ["long".repeat(30)]: () => text("long"),
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "test", version: "1" },
  }),
  "tools/list": ({ cursor = "0" } = {}) => {
    const [names, end] = [Object.keys(tools), Number(cursor) + 3];
    const page = names.slice(end - 3, end).map((name) => ({ name, inputSchema: { type: "object" } }));
    return { tools: page, nextCursor: end < names.length ? String(end) : undefined };
  },
  "tools/call": ({ name, arguments: args }) => {
    appendFileSync(log, `${name}\n`);
    return tools[name](args);
  },
};

async function answer({ id, method, params }) {
  try {
    return JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) });
  } catch (error) {
    return JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32603, message: error.message } });
  }
}

if (port === undefined) {
  console.log("A banner that is not JSON");
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const message = JSON.parse(line);
    if (message.method === "notifications/cancelled") appendFileSync(log, "cancelled\n");
    if ("id" in message) console.log(await answer(message));
  });
} else {
  const session = crypto.randomUUID();
  const server = createServer(async (request, response) => {
    const { authorization, "mcp-session-id": given } = request.headers;
    if (authorization !== "Bearer right-token") return response.writeHead(403).end(`Bad ${authorization}`);
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    if (message.method !== "initialize" && given !== session) return response.writeHead(404).end();
    if (!("id" in message)) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": session });
    response.write(": open\n\n", async () => response.end(`data: ${await answer(message)}\n\n`));
  }).listen(Number(port), "127.0.0.1", () => console.log(server.address().port));
}
