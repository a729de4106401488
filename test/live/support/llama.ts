import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Backend } from "./backend.ts";
import { installModel, installServer } from "./install.mjs";

const TEMPLATE = fileURLToPath(new URL("tools.jinja", import.meta.url));
/** One thread, a small window, and the same answer each time. */
const OPTIONS = "--threads 1 --device none --parallel 1 --ctx-size 1024 --temp 0 --offline --no-webui --jinja";

export async function llamaBackend(port: number): Promise<Backend> {
  const program = installServer();
  const ownModel = process.env.KEELSON_LIVE_GGUF;
  const model = ownModel || (await installModel());
  const args = ["--model", model, "--host", "127.0.0.1", "--port", String(port), ...OPTIONS.split(" ")];
  if (!ownModel) args.push("--chat-template-file", TEMPLATE);
  const origin = `http://127.0.0.1:${port}`;
  let server: ChildProcess | undefined;
  const isRunning = (): boolean => server?.exitCode === null && server.signalCode === null;
  process.once("exit", () => server?.kill("SIGKILL"));

  return {
    name: `llama.cpp with ${basename(model)}`,
    apis: ["openai-chat", "openai-responses", "anthropic"],
    overflows: true,
    midJob: "text.delta",
    // The window is left out, for Keelson to learn from the server.
    config: (api, live) => ({
      model: "llamacpp/live",
      providers: {
        llamacpp: {
          api,
          baseUrl: `${origin}/v1`,
          models: { live: { maxOutputTokens: 100, thinking: "off", ...live } },
        },
      },
    }),

    async start() {
      if (isRunning()) return;
      let log = "";
      server = spawn(program, args, { stdio: ["ignore", "ignore", "pipe"] });
      server.stderr?.on("data", (text) => {
        log = (log + text).slice(-4000);
      });
      while (!(await fetch(`${origin}/health`).catch(() => undefined))?.ok) {
        if (!isRunning()) throw new Error(`llama-server did not start:\n${log}`);
        await sleep(200);
      }
    },

    async kill() {
      if (server && isRunning() && server.kill("SIGKILL")) await once(server, "exit");
    },
  };
}
