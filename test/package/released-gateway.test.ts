// What a released gateway stored must open in every later one. Add fixtures; never change these.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sql } from "../../scripts/postgres.mjs";
import { scriptedProvider } from "../../src/testing/index.ts";
import { folder } from "../store/samples.ts";
import { describeWithPostgres } from "../store/with-postgres.ts";

const fixtures = join(import.meta.dirname, "../fixtures");
const cli = resolve(import.meta.dirname, "../..", process.env.KEELSON_CLI ?? "dist/cli.js");
const TOKEN = "a-token-for-tests";

/** Each fixture holds one run that completed and one that waits for approval, both with idempotency keys. */
async function goesOn(cwd, flags) {
  const provider = await scriptedProvider({ script: ["Not ordered."] });
  writeFileSync(join(cwd, "config.json"), JSON.stringify(provider.config));
  const args = [cli, "serve", "--port", "0", "--config", "config.json", ...flags];
  const gateway = spawn(process.execPath, args, {
    cwd,
    env: { KEELSON_TOKEN: TOKEN },
    stdio: ["ignore", "pipe", "ignore"],
  });
  onTestFinished(() => Promise.all([once(gateway, "exit"), gateway.kill("SIGKILL"), provider.close()]));
  const base = String((await once(gateway.stdout, "data"))[0])
    .trim()
    .replace("listening on ", "");
  async function api(path, body, headers) {
    const init = {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${TOKEN}`, ...headers },
    };
    return (await fetch(`${base}/v1/runs${path}`, init)).json();
  }
  const again = async (key, prompt) => (await api("", { sessionId: "desk", prompt }, { "idempotency-key": key })).runId;

  expect(await api(`/${await again("first", "Hello?")}`)).toMatchObject({ status: "completed", text: "Hello." });
  const paused = await again("second", "Order one.");
  expect((await api(`/${paused}`)).pending).toMatchObject([{ callId: "c1", tool: "write" }]);
  await api(`/${paused}/approvals`, { approved: false });
  expect((await api(`/${paused}?waitMs=30000`)).text).toBe("Not ordered.");
  expect(provider.requests.map(({ messages }) => messages.length)).toEqual([5]);
}

test("the first file inbox", async () => {
  const cwd = folder();
  cpSync(join(fixtures, "inbox-1"), join(cwd, "state"), { recursive: true });
  await goesOn(cwd, ["--state-dir", "state"]);
});

describeWithPostgres("a released database", (server) => {
  test("at migration 1", async () => {
    const url = await server.createDatabase();
    await sql(url, readFileSync(join(fixtures, "database-1.sql"), "utf8"));
    await goesOn(folder(), ["--database", url]);
  });
});
