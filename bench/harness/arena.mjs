// Starts the provider, and runs each measurement in a fresh process.
import { deepStrictEqual, ok } from "node:assert";
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { root } from "../../scripts/prepare.mjs";
import { expectedWork, leastRequestBytes } from "./workload.mjs";

const TRIAL_TIMEOUT_MS = 30 * 60_000;

/** A measured process gets these and no others: no key, no proxy, no tracing, no compile cache. */
const ENVIRONMENT = {
  PATH: process.env.PATH,
  SystemRoot: process.env.SystemRoot,
  DO_NOT_TRACK: "1",
  NODE_NO_WARNINGS: "1",
  LANGCHAIN_TRACING_V2: "false",
  LANGSMITH_TRACING: "false",
  OTEL_SDK_DISABLED: "true",
  PI_OFFLINE: "1",
  PI_SKIP_VERSION_CHECK: "1",
  PI_TELEMETRY: "0",
};

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));

/** `dist` is the build of Keelson to measure. `nodeFlags` go to each measured process. */
export async function openArena({ node, dist = join(root, "dist"), nodeFlags = [] }) {
  const provider = fork(pathOf("provider.mjs"), { execPath: node });
  const [port] = await once(provider, "message");
  const keelson = pathToFileURL(resolve(dist, "index.js")).href;
  // Not the system's temporary folder, which may be held in memory and make a flush free.
  mkdirSync(join(root, ".cache"), { recursive: true });
  const scratch = mkdtempSync(join(root, ".cache", "bench-"));
  process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
  process.on("SIGINT", () => process.exit(130));

  async function swapTrial(trial) {
    provider.send(trial);
    return (await once(provider, "message"))[0];
  }

  /** The script's report, with the provider's tally and the time from spawning it to that report. */
  async function measure(script, options, flags = []) {
    const stateDir = mkdtempSync(join(scratch, "state-"));
    const job = { api: "openai-chat", baseUrl: `http://127.0.0.1:${port}/v1`, keelson, stateDir, ...options };
    await swapTrial(job);
    const report = await reportOf(node, [...nodeFlags, ...flags, script, JSON.stringify(job)]);
    rmSync(stateDir, { recursive: true });
    return { ...(await swapTrial({})), ...report };
  }

  /** Throws unless the contender did exactly the work that was set. */
  async function contend(module, workload) {
    const result = await measure(pathOf("contend.mjs"), { ...workload, module: module.href });
    const { requests, answers, toolCalls, characters } = result;
    deepStrictEqual({ requests, answers, toolCalls, characters }, expectedWork(workload));
    ok(result.requestBytes >= leastRequestBytes(workload), "Part of the history was not sent.");
    return { ...result, cpuMsPerStep: result.cpuMs / requests, stepsPerSecond: (1000 * requests) / result.elapsedMs };
  }

  return { scratch, measure, contend, close: () => provider.disconnect() };
}

async function reportOf(node, args) {
  const startedAt = performance.now();
  const child = spawn(node, args, { env: ENVIRONMENT, stdio: ["ignore", "pipe", 2], timeout: TRIAL_TIMEOUT_MS });
  let output = "";
  let sinceSpawnMs;
  child.stdout.on("data", (chunk) => {
    sinceSpawnMs ??= performance.now() - startedAt;
    output += chunk;
  });
  const [code, signal] = await once(child, "close");
  if (code !== 0) throw new Error(`A measured process ended with ${signal ?? code}: ${args.join(" ")}`);
  return { ...JSON.parse(output), sinceSpawnMs };
}
