// Real gateways and workers as child processes, with a real PostgreSQL, all on loopback.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { fileURLToPath, pathToFileURL } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));
const cli = resolve(here, "../..", process.env.KEELSON_CLI ?? "dist/cli.js");
if (!existsSync(cli)) throw new Error(`${cli} is missing. Run: npm run build`);
const { scriptedProvider } = await import(pathToFileURL(join(dirname(cli), "testing.js")));
export const library = await import(pathToFileURL(join(dirname(cli), "index.js")));

/** An exit, unlike death by a signal, ends the servers that this process started. */
export function exitOnSignals() {
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));
}

export function quantile(values, q) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * q))];
}

/** The job of a request, and how many of its tool calls have a result. */
export function progressOf({ messages }) {
  const prompt = messages.findLastIndex(({ role, text }) => role === "user" && text.startsWith("job "));
  const results = messages.slice(prompt).filter(({ role }) => role === "tool");
  return { job: messages[prompt].text.split(/\s/)[1], step: results.length };
}

/** `script` plays the model. The key of each request is the name of the process that sent it. */
export async function startCluster(databaseUrl, script, config = {}) {
  const provider = await scriptedProvider({ script });
  const dir = mkdtempSync(join(tmpdir(), "keelson-cluster-"));
  const [configFile, effectsFile] = [join(dir, "keelson.json"), join(dir, "effects.jsonl")];
  const providers = { scripted: { ...provider.providerConfig, keys: [`\${MEMBER_NAME}`] } };
  const plugins = [join(here, "plugin.mjs")];
  const settings = typeof config === "function" ? config(provider) : config;
  writeFileSync(configFile, JSON.stringify({ model: provider.model, providers, plugins, ...settings }));
  writeFileSync(effectsFile, "");
  const token = randomUUID();
  const agent = new Agent({ keepAlive: true });
  const members = new Set();
  const surprises = [];
  const killAll = () => {
    for (const { child } of members) child.kill("SIGKILL");
  };
  process.once("exit", killAll);
  let count = 0;

  async function start(command, ...args) {
    const name = `${command}-${String(++count).padStart(4, "0")}`;
    const env = {
      HOME: dir,
      KEELSON_DATABASE_URL: databaseUrl,
      KEELSON_TOKEN: token,
      MEMBER_NAME: name,
      EFFECTS_FILE: effectsFile,
    };
    const child = spawn(process.execPath, [cli, command, "--config", configFile, ...args], { cwd: dir, env });
    const exited = once(child, "close");
    const member = {
      name,
      child,
      log: "",
      /** Resolves to the exit code. */
      async stop(signal = "SIGKILL") {
        members.delete(member);
        child.kill(signal);
        return (await exited)[0];
      },
    };
    members.add(member);
    child.stderr.on("data", (text) => {
      member.log = (member.log + text).slice(-4000);
    });
    const lines = createInterface(child.stdout);
    const [line] = await Promise.race([once(lines, "line"), exited]);
    if (!/^(listening on|worker ready)/.test(line)) {
      members.delete(member);
      throw new Error(`${name} did not start: ${member.log}`);
    }
    void exited.then(() => members.delete(member) && surprises.push(`${name} exited by itself: ${member.log}`));
    return Object.assign(member, { url: line.split(" ").at(-1) });
  }

  async function call(gateway, path, body, headers = {}) {
    const all = { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers };
    const sent = request(gateway.url + path, { agent, method: body ? "POST" : "GET", headers: all });
    const [response] = await once(sent.end(body && JSON.stringify(body)), "response");
    sent.on("error", () => {});
    return { status: response.statusCode, body: await json(response) };
  }

  return {
    call,
    /** Processes that ended without being told to. */
    surprises,
    worker: () => start("worker"),
    gateway: (port = 0, args = ["--no-worker"]) => start("serve", "--port", String(port), ...args),
    effects: () => readFileSync(effectsFile, "utf8").split("\n").filter(Boolean).map(JSON.parse),
    /** The scripted provider keeps every request, which a long run has no use for. */
    forgetRequests: () => provider.requests.splice(0),
    async close() {
      await Promise.all([...members].map((member) => member.stop()));
      process.off("exit", killAll);
      agent.destroy();
      await provider.close();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
