// The built gateway, with a scripted provider, agents and several tokens. The tests of a file share one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { systemClock } from "../../src/core/clock.ts";
import { scriptedProvider } from "../../src/testing/index.ts";

const CLI = resolve(import.meta.dirname, "../..", process.env.KEELSON_CLI ?? "dist/cli.js");
const KEYS = ["sk-console-0123456789-aaaa", "sk-console-0123456789-bbbb", "sk-console-0123456789-cccc"];
const CALLERS = {
  ann: { tenant: "acme", agents: ["desk"] },
  boss: { tenant: "acme", can: ["read", "approve", "signal"] },
  guest: { tenant: "globex", can: ["read"] },
  blind: { can: ["run"] },
};

export const TOKEN = "console+test/token-0123456789";
export const tokenOf = (name) => (name ? `${name}-${TOKEN}` : TOKEN);

async function closedPort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** `scripted` has a price and two keys. The other providers are the same server, but for `dead`, where nothing listens. */
async function configOf({ config, providerConfig }) {
  const other = { api: providerConfig.api, baseUrl: providerConfig.baseUrl, keys: [KEYS[2]] };
  return {
    ...config,
    providers: {
      scripted: { ...providerConfig, keys: KEYS.slice(0, 2) },
      unpriced: other,
      busy: other,
      paced: { ...other, rateLimit: { requestsPerMinute: 1 } },
      dead: { ...other, baseUrl: `http://127.0.0.1:${await closedPort()}/v1` },
    },
    retries: { backoffMs: 1, maxWaitWithFallbackMs: 600_000, maxWaitMs: 600_000 },
    timeouts: { graceMs: 50 },
    compaction: { keepRecentTokens: 200 },
    budgets: [{ name: "everyone", maxTokens: 10_000_000, per: "month" }],
    plugins: [fileURLToPath(new URL("./plugin.mjs", import.meta.url))],
    gateway: { tokens: Object.entries(CALLERS).map(([name, rights]) => ({ name, token: tokenOf(name), ...rights })) },
  };
}

export async function startGateway() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "keelson-console-")));
  const cwd = join(home, "work");
  mkdirSync(cwd);
  const env = { PATH: process.env.PATH, HOME: home, KEELSON_TOKEN: TOKEN, KEELSON_STATE_DIR: join(home, "state") };
  /** `pace` scales the provider's delays. */
  const stage = { script: [], requests: [], pace: 1 };
  const provider = await scriptedProvider({
    keys: KEYS,
    cost: { input: 4, output: 0, cacheRead: 2 },
    clock: { ...systemClock, after: (ms, fire) => systemClock.after(ms * stage.pace, fire) },
    script(request) {
      const index = stage.requests.push(request) - 1;
      return typeof stage.script === "function"
        ? stage.script({ ...request, index })
        : (stage.script[index] ?? "Done.");
    },
  });
  env.KEELSON_CONFIG = join(home, "keelson.json");
  writeFileSync(env.KEELSON_CONFIG, JSON.stringify(await configOf(provider)));

  let child;
  let url;
  const start = (args) => spawn(process.execPath, [CLI, ...args], { cwd, env, stdio: ["ignore", "pipe", "pipe"] });

  async function serve() {
    child = start(["serve", "--port", url ? new URL(url).port : "0"]);
    let log = "";
    child.stderr.on("data", (text) => {
      log += text;
    });
    for await (const line of createInterface(child.stdout)) return /http:\S+/.exec(line)[0];
    throw new Error(`The gateway did not start. ${log}`);
  }

  async function kill() {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }

  /** With a body it posts, as the admin unless `as` names a token. */
  async function call(path, body = undefined, { as = undefined, method = body ? "POST" : "GET" } = {}) {
    const headers = { authorization: `Bearer ${tokenOf(as)}`, "content-type": "application/json" };
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
    const answer = await response.json();
    if (!response.ok) throw new Error(`${path}: ${answer.error.message}`);
    return answer;
  }

  url = await serve();
  return {
    url,
    cwd,
    stage,
    stateDir: env.KEELSON_STATE_DIR,
    start,
    serve,
    kill,
    call,
    /** Resolves once the run has paused or ended. */
    run: async (body, options) => call(`runs/${(await call("runs", body, options)).runId}?waitMs=60000`),
    /** Leaves no run, session or cooldown for the next test. */
    async clear() {
      if (child.killed) await serve();
      for (const status of ["queued", "paused", "running"]) {
        for (const { runId } of (await call(`runs?status=${status}`)).runs) {
          await call(`runs/${runId}/abort`, {});
          await call(`runs/${runId}?waitMs=60000`);
        }
      }
      for (const { id, parent } of (await call("sessions")).sessions) {
        if (!parent) await call(`sessions/${encodeURIComponent(id)}`, undefined, { method: "DELETE" });
      }
      await call("keys/reset", {});
    },
    async close() {
      await Promise.all([kill(), provider.close()]);
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
