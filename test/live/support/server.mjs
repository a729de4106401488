// llama.cpp's server on loopback, for the live suite and the eval.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { installModel, installServer } from "./install.mjs";

/** The same answer each time, and a prompt cache that outlives a change of conversation. */
const OPTIONS = "--device none --parallel 1 --temp 0 --cache-ram 1024 --offline --no-webui --jinja";
const THREADS = process.env.KEELSON_LIVE_THREADS || "1";

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Installs what is missing. The server can be started again after a kill, and ends with this process. */
export async function llamaServer(port, contextWindow) {
  const program = installServer();
  const model = process.env.KEELSON_LIVE_GGUF || (await installModel());
  const place = ["--model", model, "--host", "127.0.0.1", "--port", String(port)];
  const args = [...place, "--ctx-size", String(contextWindow), "--threads", THREADS, ...OPTIONS.split(" ")];
  const origin = `http://127.0.0.1:${port}`;
  let server;
  const isRunning = () => server?.exitCode === null && server.signalCode === null;
  process.once("exit", () => server?.kill("SIGKILL"));

  return {
    model: basename(model, ".gguf"),
    baseUrl: `${origin}/v1`,

    async start() {
      if (isRunning()) return;
      let log = "";
      // The matrix library counts its threads apart from llama.cpp's.
      const env = { ...process.env, MKL_NUM_THREADS: THREADS };
      server = spawn(program, args, { stdio: ["ignore", "ignore", "pipe"], env });
      server.stderr.on("data", (text) => {
        log = (log + text).slice(-4000);
      });
      while (!(await fetch(`${origin}/health`).catch(() => undefined))?.ok) {
        if (!isRunning()) throw new Error(`llama-server did not start:\n${log}`);
        await sleep(200);
      }
    },

    async kill() {
      if (isRunning() && server.kill("SIGKILL")) await once(server, "exit");
    },
  };
}
