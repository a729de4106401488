// Real clients finish a job through the built gateway, while its provider speaks another protocol and fails midway.
//   npm run test:clients -- [--sdks] [NAME...]     --sdks leaves out the two programs, which are large
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { ensureBuilt, root } from "../scripts/prepare.mjs";
import { ANSWER, BROKEN, CODE, scriptOf } from "./clients/job.mjs";
import { codex, opencode } from "./clients/programs.mjs";
import { startGateway, TOKEN } from "./harness/gateway.mjs";
import { installApart } from "./harness/install.mjs";

const sdk = ({ name, url, token, node }) => ({
  command: [node, join(root, "bench/clients/sdks.mjs"), name, url, token],
});

/** Each with the protocol of the provider behind it. */
const SDKS = {
  "openai-chat": [sdk, "anthropic"],
  "openai-responses": [sdk, "gemini"],
  anthropic: [sdk, "openai-responses"],
  "ai-sdk-openai": [sdk, "anthropic"],
  "ai-sdk-anthropic": [sdk, "gemini"],
  "openai-agents": [sdk, "openai-chat"],
};
const PROGRAMS = { codex: [codex, "anthropic"], opencode: [opencode, "openai-responses"] };

const { values, positionals } = parseArgs({ options: { sdks: { type: "boolean" } }, allowPositionals: true });
const clients = { ...SDKS, ...(!values.sdks && PROGRAMS) };
const unknown = positionals.find((name) => !(name in clients));
if (unknown) throw new Error(`There is no client "${unknown}". These are: ${Object.keys(clients).join(", ")}.`);
if (!process.env.KEELSON_CLI) ensureBuilt();
const { faults, scriptedProvider } = await import("../dist/testing.js");
const folder = join(root, "bench/clients");
const node = installApart(folder, values.sdks ? ["--omit=dev"] : []);

async function check(name, setUp, api) {
  const provider = await scriptedProvider({ api, script: scriptOf(faults) });
  const gateway = await startGateway({ ...provider.config, retries: { backoffMs: 10 } });
  // Codex refuses a home in the system's temporary folder.
  mkdirSync(join(root, ".cache"), { recursive: true });
  const home = mkdtempSync(join(root, ".cache", "client-"));
  try {
    writeFileSync(join(home, "code.txt"), CODE);
    const given = { name, url: gateway.url, token: TOKEN, home, node, modules: join(folder, "node_modules") };
    const {
      command: [program, ...args],
      env,
    } = setUp(given);
    const quiet = { DO_NOT_TRACK: "1", OPENAI_AGENTS_DISABLE_TRACING: "1", OTEL_SDK_DISABLED: "true" };
    const place = { PATH: process.env.PATH, HOME: home, PWD: home, GIT_CEILING_DIRECTORIES: join(root, ".cache") };
    const running = promisify(execFile)(program, args, {
      cwd: home,
      env: { ...place, ...quiet, ...env },
      timeout: 180_000,
    });
    running.child.stdin.end();
    const { stdout, stderr } = await running;
    const refusal = provider.requests.find(({ rejected }) => rejected)?.rejected;
    if (refusal) throw new Error(`The provider refused a request: ${refusal}`);
    const everything = stdout + stderr + provider.requests.at(-1)?.text;
    if (!stdout.includes(ANSWER) || everything.includes(BROKEN)) throw new Error(`Wrong answer:\n${stdout}${stderr}`);
    return `${provider.requests.length} requests to the provider`;
  } finally {
    await Promise.all([gateway.stop(), provider.close()]);
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
}

for (const name of positionals.length > 0 ? positionals : Object.keys(clients)) {
  const [setUp, api] = clients[name];
  try {
    console.log(`ok      ${name} over ${api}: ${await check(name, setUp, api)}`);
  } catch (error) {
    console.log(`FAILED  ${name} over ${api}: ${error.message}`);
    process.exitCode = 1;
  }
}
