// What the gateway adds to a request of 100 KB, beside LiteLLM's proxy: npm run bench:latency -- [--requests N] [--no-litellm]
// The provider answers at once. Requests go one at a time, and the contenders take turns, so all meet the same load.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { parseArgs } from "node:util";
import { ensureBuilt, root } from "../scripts/prepare.mjs";
import { startGateway, TOKEN } from "./harness/gateway.mjs";
import { printMachine, printTable, verdict } from "./harness/report.mjs";

const LITELLM = "1.108.22";
const TARGET_MS = 5;
const MOST_WARM_UP = 200;
const ANSWER = "The answer.";
const { values } = parseArgs({
  options: { requests: { type: "string", default: "500" }, "no-litellm": { type: "boolean" } },
});

/** 41 messages of 2,400 characters. Each request is a new conversation, so that no cache helps. */
function messagesOf(n) {
  const words = 'The "wind" held, and we sailed on.\n'.repeat(66);
  return Array.from({ length: 41 }, (_, at) => ({
    role: at % 2 ? "assistant" : "user",
    content: `${n}.${at} ${words}`,
  }));
}

const provider = createServer(async (incoming, outgoing) => {
  // LiteLLM asks for the list of models.
  if (incoming.method !== "POST") return outgoing.writeHead(404).end();
  const { stream } = await json(incoming);
  const usage = { prompt_tokens: 25_000, completion_tokens: 3, total_tokens: 25_003 };
  const message = { role: "assistant", content: ANSWER };
  const choice = { index: 0, [stream ? "delta" : "message"]: message, finish_reason: "stop" };
  const object = stream ? "chat.completion.chunk" : "chat.completion";
  const reply = JSON.stringify({ id: "c", object, created: 0, model: "m", choices: [choice], usage });
  outgoing.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
  outgoing.end(stream ? `data: ${reply}\n\ndata: [DONE]\n\n` : reply);
});

async function timeOf(url, body) {
  const bytes = Buffer.from(JSON.stringify(body));
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const startedAt = performance.now();
  const [response] = await once(request(url, { method: "POST", headers }).end(bytes), "response");
  const answer = await text(response);
  const ms = performance.now() - startedAt;
  if (!answer.includes(ANSWER)) throw new Error(`${url} answered ${response.statusCode}: ${answer.slice(0, 500)}`);
  return ms;
}

/** Installed under .build/, with its telemetry off and its own copy of the price list. */
async function startLiteLlm(baseUrl) {
  const venv = join(root, ".build", "litellm");
  if (!existsSync(join(venv, "bin", "litellm"))) {
    execFileSync(process.env.PYTHON ?? "python3", ["-m", "venv", venv], { stdio: "inherit" });
    const install = ["-m", "pip", "install", "-q", "--disable-pip-version-check", `litellm[proxy]==${LITELLM}`];
    execFileSync(join(venv, "bin", "python"), install, { stdio: "inherit" });
  }
  const model = { model_name: "keelson", litellm_params: { model: "openai/m", api_base: baseUrl, api_key: "none" } };
  const config = {
    model_list: [model],
    litellm_settings: { telemetry: false },
    general_settings: { master_key: TOKEN },
  };
  writeFileSync(join(venv, "config.yaml"), JSON.stringify(config));
  const spare = createServer().listen(0, "127.0.0.1");
  await once(spare, "listening");
  const { port } = spare.address();
  await once(spare.close(), "close");
  const args = ["--config", "config.yaml", "--host", "127.0.0.1", "--port", String(port)];
  const env = {
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
    LITELLM_LOCAL_BLOG_POSTS: "True",
    LITELLM_TELEMETRY: "False",
    LITELLM_MODE: "PRODUCTION",
    LITELLM_LOG: "ERROR",
    AWS_EC2_METADATA_DISABLED: "true",
    HF_HUB_OFFLINE: "1",
    DO_NOT_TRACK: "1",
  };
  const child = spawn(join(venv, "bin", "litellm"), args, { cwd: venv, env, stdio: ["ignore", "ignore", "inherit"] });
  process.on("exit", () => child.kill());
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health/liveliness`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null) throw new Error("LiteLLM did not start.");
    await delay(500);
  }
  return { url, stop: () => Promise.all([once(child, "exit"), child.kill("SIGTERM")]) };
}

if (!process.env.KEELSON_CLI) ensureBuilt();
printMachine(process.execPath);
await once(provider.listen(0, "127.0.0.1"), "listening");
const baseUrl = `http://127.0.0.1:${provider.address().port}/v1`;
const servers = [];
try {
  const keelson = await startGateway({ model: "bench/m", providers: { bench: { api: "openai-chat", baseUrl } } });
  servers.push(keelson);
  const litellm = values["no-litellm"] ? undefined : await startLiteLlm(baseUrl);
  if (litellm) servers.push(litellm);
  const chat = (messages) => ({ messages });
  const contenders = [
    ["The provider alone", `${baseUrl}/chat/completions`, chat],
    ["Keelson, Chat Completions", `${keelson.url}/v1/chat/completions`, chat],
    ["Keelson, Messages", `${keelson.url}/v1/messages`, (messages) => ({ messages, max_tokens: 100 })],
    ["Keelson, Responses", `${keelson.url}/v1/responses`, (input) => ({ input, store: false })],
    ["Keelson, Responses that are kept", `${keelson.url}/v1/responses`, (input) => ({ input })],
    ...(litellm ? [[`LiteLLM ${LITELLM}, Chat Completions`, `${litellm.url}/v1/chat/completions`, chat]] : []),
  ];
  const rows = [];
  for (const stream of [false, true]) {
    const times = contenders.map(() => []);
    for (let n = -Math.min(MOST_WARM_UP, Number(values.requests)); n < Number(values.requests); n++) {
      for (const [at, [, url, bodyOf]] of contenders.entries()) {
        const ms = await timeOf(url, { model: "keelson", stream, ...bodyOf(messagesOf(`${stream}.${n}.${at}`)) });
        if (n >= 0) times[at].push(ms);
      }
    }
    const share = (all, part) => all.toSorted((a, b) => a - b)[Math.ceil(part * all.length) - 1];
    for (const [at, [name]] of contenders.entries()) {
      const added = share(times[at], 0.5) - share(times[0], 0.5);
      const judged = name.startsWith("Keelson") ? ` (under ${TARGET_MS}: ${verdict(added < TARGET_MS)})` : "";
      const figures = [0.5, 0.99].map((part) => share(times[at], part).toFixed(1));
      rows.push([name, stream ? "streamed" : "whole", ...figures, at === 0 ? "" : added.toFixed(1) + judged]);
    }
  }
  printTable([["", "Answer", "Median ms", "p99 ms", "Added at the median, ms"], ...rows]);
} finally {
  await Promise.all(servers.map((server) => server.stop()));
  provider.close().closeAllConnections();
}
