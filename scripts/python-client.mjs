// Checks the built gateway with OpenAI's Python client, which it installs in a virtual environment under .build/.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const TOKEN = "a-token-for-this-check";
const cli = resolve(process.env.KEELSON_CLI ?? "dist/cli.js");
const { faults, scriptedProvider } = await import(pathToFileURL(join(dirname(cli), "testing.js")).href);

const venv = resolve(".build/python");
const python = join(venv, process.platform === "win32" ? "Scripts" : "bin", "python");
execFileSync(process.env.PYTHON ?? "python3", ["-m", "venv", venv], { stdio: "inherit" });
execFileSync(python, ["-m", "pip", "install", "-q", "--disable-pip-version-check", "openai>=2"], { stdio: "inherit" });

const flaky = [faults.cut("Half of"), "Recovered."];
const ANSWERS = {
  look: ({ images }) => `${images} image`,
  flaky: () => flaky.shift(),
  weather: () => ({ calls: [{ name: "weather", args: { city: "Oslo" } }] }),
  place: () => '{"city": "Oslo"}',
  refused: () => faults.badRequest(),
  cut: () => faults.cut(),
};
const provider = await scriptedProvider({
  script: ({ messages }) => ANSWERS[messages.at(-1).text]?.(messages.at(-1)) ?? `You said: ${messages.at(-1).text}`,
});

const dir = mkdtempSync(join(tmpdir(), "keelson-python-"));
writeFileSync(join(dir, "config.json"), JSON.stringify(provider.config));
const gateway = spawn(process.execPath, [cli, "serve", "--port", "0", "--config", "config.json", "--state-dir", "."], {
  cwd: dir,
  env: { KEELSON_TOKEN: TOKEN },
});
let log = "";
gateway.stderr.on("data", (chunk) => (log += chunk));
const exited = once(gateway, "close");
try {
  const [line] = await Promise.race([once(createInterface(gateway.stdout), "line"), exited]);
  if (typeof line !== "string") throw new Error(`The gateway did not start.\n${log}`);
  const env = { OPENAI_BASE_URL: `${line.replace("listening on ", "")}/v1`, OPENAI_API_KEY: TOKEN };
  const [code] = await once(spawn(python, ["test/gateway/python-client.py"], { env, stdio: "inherit" }), "exit");
  process.exitCode = code ?? 1;
} finally {
  gateway.kill("SIGTERM");
  await Promise.all([exited, provider.close()]);
  rmSync(dir, { recursive: true, force: true });
}
