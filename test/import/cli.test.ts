import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { exec, KEY, setUp } from "../cli/harness.ts";
import { AGENT, call, fixture, result, SESSIONS, transcript, user, writeFiles } from "./openclaw.ts";

const step = (n) => `echo ${n} >> steps.txt`;

/** OpenClaw was killed in step 2 of 3. The model takes the step after the last one that it sees in the history. */
async function halfDone() {
  const cli = await setUp(({ messages }) => {
    const taken = messages.flatMap(({ calls }) => calls ?? []).length;
    return taken < 3 ? exec(step(taken + 1)) : "All done.";
  });
  const source = join(cli.home, ".openclaw");
  const providers = { scripted: { api: "openai-completions", baseUrl: cli.provider.url } };
  const records = [user("Do three steps"), call("c1", step(1)), result("c1"), call("c2", step(2))];
  writeFiles(source, {
    "openclaw.json": { agents: { defaults: { model: cli.provider.model } }, models: { providers } },
    [`${AGENT}/openclaw-agent.sqlite`]: fixture("agent.sqlite"),
    [`${AGENT}/openclaw-agent.sqlite-wal`]: fixture("agent.sqlite-wal"),
    [`${SESSIONS}/s1.jsonl`]: transcript(records, { cwd: cli.cwd }),
  });
  writeFileSync(join(cli.cwd, "steps.txt"), "1\n2\n");
  cli.env.KEELSON_CONFIG = join(cli.home, "new", "keelson.json");
  return { ...cli, source, bring: (...flags) => cli.keelson(["import", "openclaw", source, ...flags]) };
}

function snapshot(folder) {
  return readdirSync(folder, { recursive: true }).map((name) => {
    const stats = statSync(join(folder, name));
    return [name, stats.mtimeMs, stats.isFile() && readFileSync(join(folder, name), "hex")];
  });
}

test.each([[["resume"]], [["run", "go on"]]])("%j finishes a half-done job with no step repeated", async (command) => {
  const { bring, json, file, provider } = await halfDone();
  expect((await bring()).stdout).toContain("keelson resume --session s1");

  expect(await json([...command, "--session", "s1", "--yes"])).toMatchObject({
    status: "completed",
    text: "All done.",
  });
  expect(file("steps.txt")).toBe("1\n2\n3\n");
  expect(provider.requests[0].text).toContain("Outcome unknown");
  expect(JSON.parse((await bring("--json")).stdout).sessions).toMatchObject([{ outcome: "already_there" }]);
});

test("the source is untouched, the key is private, and a second import changes nothing", async () => {
  const { bring, source, env } = await halfDone();
  const before = snapshot(source);

  const first = await bring();
  expect(first.code).toBe(0);
  expect(first.stdout + first.stderr).not.toContain(KEY);
  expect(statSync(env.KEELSON_CONFIG).mode & 0o777).toBe(0o600);

  writeFileSync(env.KEELSON_CONFIG, "{ /* edited */ }");
  const sessions = snapshot(join(env.KEELSON_STATE_DIR, "sessions"));
  expect(await bring()).toMatchObject({ code: 0, stdout: expect.stringContaining("exists and differs") });
  expect(readFileSync(env.KEELSON_CONFIG, "utf8")).toBe("{ /* edited */ }");
  expect(snapshot(join(env.KEELSON_STATE_DIR, "sessions"))).toEqual(sessions);
  expect(snapshot(source)).toEqual(before);
});

test("the timeline shows the calls that OpenClaw made", async () => {
  const { bring, keelson } = await halfDone();
  await bring();
  expect((await keelson(["sessions", "show", "s1"])).stdout).toContain(step(2));
});

test("bad usage names the cure", async () => {
  const { bring, keelson, source, cwd } = await halfDone();
  const refusal = (words) => ({ code: 2, stderr: expect.stringContaining(words) });
  expect(await keelson(["import", source])).toMatchObject(refusal("keelson import openclaw ~/.openclaw"));
  expect(await keelson(["import", "openclaw", cwd])).toMatchObject(refusal("holds neither openclaw.json"));
  expect(await bring("--state-dir", join(source, "state"))).toMatchObject(refusal("Pass another --state-dir"));
  expect(await bring("--config", cwd)).toMatchObject(refusal("it is a folder"));
});
