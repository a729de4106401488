// Plays the gauntlet through the gateway:
//   node ../shared/gauntlet/run.mjs --driver test/gauntlet/gateway-driver.mjs
// Each command is this file, run as a client. It starts the server in its own process group, so a kill takes both.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";

const self = fileURLToPath(import.meta.url);
const EXIT = { completed: 0, blocked: 1, paused: 3, aborted: 130 };
const TOKEN = "a-token-for-this-check";

/** The config and the verdict are the same as for the command line. Only the way in differs. */
async function driver() {
  const { default: cliDriver } = await import(pathToFileURL(resolve("../shared/gauntlet/keelson.mjs")).href);
  const cli = resolve(process.env.KEELSON_CLI ?? "dist/cli.js");
  return {
    ...cliDriver,
    command({ dir, state, session, prompt, resume, configFlags = ["--config", join(dir, "keelson.json")] }) {
      const serve = [cli, "serve", "--port", "0", "--state-dir", state, ...configFlags];
      return { argv: [process.execPath, self, JSON.stringify({ dir, serve, session, prompt, resume })] };
    },
  };
}

/** `url` is absent when the server did not start, as when another client's has the state folder. */
async function startServer(argv) {
  const env = { ...process.env, KEELSON_TOKEN: TOKEN };
  const child = spawn(process.execPath, argv, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  return { url: /http:\S+/.exec(line)?.[0], stop: () => child.kill("SIGTERM") && exited };
}

async function play(url, { dir, session, prompt, resume }, key) {
  async function send(path, body) {
    const headers = { authorization: `Bearer ${TOKEN}`, "idempotency-key": key };
    const response = await fetch(url + path, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response;
  }
  const runFile = join(dir, `last-run-${encodeURIComponent(session)}`);
  const submit = async () => (await (await send("/v1/runs", { sessionId: session, prompt })).json()).runId;
  const runId = resume ? readFileSync(runFile, "utf8") : await submit();
  writeFileSync(runFile, runId);
  // A run that was killed goes on by itself. Only one that stopped has to be asked.
  if (resume && ["blocked", "aborted"].includes((await (await send(`/v1/runs/${runId}`)).json()).status)) {
    await send(`/v1/sessions/${encodeURIComponent(session)}/resume`, {});
  }
  const frames = await (await send(`/v1/runs/${runId}/events`)).text();
  const last = JSON.parse(
    frames
      .split("\n")
      .findLast((line) => line.startsWith("data: "))
      ?.slice(6) ?? "{}",
  );
  if (last.type !== "run.end") throw new Error("The stream closed before the run's end.");
  return last.result;
}

async function client(job) {
  const urlFile = join(job.dir, "gateway-url");
  const key = randomUUID();
  for (let tries = 1; ; tries++) {
    const server = await startServer(job.serve);
    try {
      if (server.url) writeFileSync(urlFile, server.url);
      const result = await play(readFileSync(urlFile, "utf8"), job, key);
      console.log(JSON.stringify(result));
      return EXIT[result.status];
    } catch (error) {
      // The other client's server may stop under us. The idempotency key makes it safe to ask again.
      if (server.url || tries === 3) throw error;
    } finally {
      await server.stop();
    }
  }
}

const isClient = process.argv[1] === self;
if (isClient) process.exitCode = await client(JSON.parse(process.argv[2]));
export default isClient ? undefined : await driver();
