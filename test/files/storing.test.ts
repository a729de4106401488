import { readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createRunner, fileStore, memoryStore, postgresStore } from "../../src/index.ts";
import { copySession } from "../../src/store/postgres/copy.ts";
import { scriptedTransport } from "../../src/testing/index.ts";
import { setUp as commandLine } from "../cli/harness.ts";
import { closing } from "../store/samples.ts";
import { describeWithPostgres } from "../store/with-postgres.ts";
import { tempFolder } from "../tools/helpers.ts";
import { BASE64, invoice, pdf } from "./samples.ts";

async function runnerOn(store) {
  const transport = scriptedTransport({ api: "anthropic", script: () => "Ok." });
  const runner = await createRunner({ config: transport.config, transport, env: {}, store });
  onTestFinished(() => runner.close());
  /** What the model gets at the session's next turn. */
  async function next(sessionId, files = undefined) {
    expect((await runner.run({ sessionId, prompt: "Due?", files })).text).toBe("Ok.");
    return JSON.stringify(transport.requests.at(-1).body);
  }
  return { runner, next };
}

/** A store with only the members of version 0.1, and paths of its own. `change` may spoil its outputs. */
function customStore(change = {}) {
  const { outputs: _, ...store } = memoryStore();
  const opened = [];
  async function open(id, options) {
    const journal = await store.open(id, options);
    const outputs = {
      create: async (name) => ({ ...(await journal.outputs.create(name)), path: `blob:${name}` }),
      open: async (path) =>
        path.startsWith("blob:") ? opened.push(path) && journal.outputs.open(`output://${path.slice(5)}`) : undefined,
    };
    return { ...journal, outputs: { ...outputs, ...change } };
  }
  return { ...store, open, opened };
}

function keepsFiles(make) {
  it("keeps a file beside the journal, for later runs, forks and exports", async () => {
    const { runner, next } = await runnerOn(await make());
    await next("a", [invoice]);
    expect(JSON.stringify(await runner.sessions.read("a"))).not.toContain(BASE64);
    expect(await next("a")).toContain(BASE64);
    await runner.sessions.fork("a", "b");
    await runner.sessions.seed("c", (await runner.sessions.read("a", { files: true })).messages);
    await runner.sessions.delete("a");
    for (const copy of ["b", "c"]) {
      expect(await next(copy)).toContain(BASE64);
      expect(JSON.stringify(await runner.sessions.read(copy))).not.toContain(BASE64);
    }
  });
}

describe("in memory", () => keepsFiles(memoryStore));
describe("in a custom store", () => {
  keepsFiles(customStore);

  it("opens a session of hundreds of files without reading one", async () => {
    const store = customStore();
    const { runner, next } = await runnerOn(store);
    const files = Array.from({ length: 200 }, (_, i) => pdf([`Page of ${i}`], 4000));
    await next("a", files);
    store.opened.length = 0;
    await runner.sessions.seed("a", [{ role: "user", content: "More." }]);
    await runner.sessions.read("a");
    expect(store.opened).toEqual([]);
  });

  it("leaves a file in the journal when it cannot be saved", async () => {
    const { next } = await runnerOn(customStore({ create: () => Promise.reject(new Error("no outputs")) }));
    await next("a", [invoice]);
    expect(await next("a")).toContain(BASE64);
  });
});

describe("in files", () => {
  keepsFiles(() => closing(fileStore(tempFolder())));

  it("stores a file once, finds it after a move, and says when it is lost", async () => {
    const [from, to] = [join(tempFolder(), "state"), join(tempFolder(), "state")];
    const before = await runnerOn(closing(fileStore(from)));
    await before.next("a", [invoice, { ...invoice, name: "again" }]);
    await before.next("a", [invoice]);
    await before.runner.close();
    renameSync(from, to);
    expect([readdirSync(join(to, "outputs/a")).length, statSync(join(to, "sessions/a.jsonl")).size < 6000]).toEqual([
      1,
      true,
    ]);
    const { next } = await runnerOn(closing(fileStore(to)));
    expect((await next("a")).split(BASE64)).toHaveLength(4);
    rmSync(join(to, "outputs"), { recursive: true });
    expect(await next("a")).toContain("invoice.pdf cannot be read. It is no longer stored");
  });

  it("carries the files of a submitted run to its worker", async () => {
    const { runner, next } = await runnerOn(closing(fileStore(tempFolder())));
    const { runId, sessionId } = await runner.submit({ prompt: "Due?", files: [invoice] });
    await runner.work();
    expect((await runner.runs.get(runId, { waitMs: 20_000 })).status).toBe("completed");
    expect(await next(sessionId)).toContain(BASE64);
  });

  it("takes --file, and exports it with the session", { timeout: 60_000 }, async () => {
    const { keelson, cwd, provider } = await commandLine(["Ok."]);
    writeFileSync(join(cwd, "in.pdf"), invoice.data);
    expect((await keelson(["run", "--session", "a", "--file", "in.pdf", "Due?"])).code).toBe(0);
    expect(JSON.stringify(provider.requests[0].body)).toContain(BASE64);
    expect((await keelson(["sessions", "export", "a"])).stdout).toContain(BASE64);
  });
});

describeWithPostgres("in PostgreSQL", (server) => {
  const open = async () => closing(await postgresStore(await server.createDatabase()));
  keepsFiles(open);

  it("gets the files of a session that is copied in", async () => {
    const stateDir = tempFolder();
    const [from, to] = [closing(fileStore(stateDir)), await open()];
    await (await runnerOn(from)).next("a", [invoice]);
    await copySession({ stateDir, from, to }, "a");
    expect(await (await runnerOn(to)).next("a")).toContain(BASE64);
  });
});

it("takes a submitted run's file out of the inbox once the journal has it", async () => {
  const stateDir = tempFolder();
  const store = fileStore(stateDir);
  const inbox = await store.inbox();
  const data = Buffer.from("A line of the report.\n".repeat(3000)).toString("base64");
  let held: unknown;
  const script = async () => {
    await vi.waitUntil(() => inbox.heldBytes() < 1000, 30_000);
    held = (await inbox.openJobs("s"))[0].input;
    return "Ok.";
  };
  const transport = scriptedTransport({ script });
  const runner = await createRunner({ config: transport.config, transport, env: {}, store });
  await runner.work();
  const { runId } = await runner.submit({ sessionId: "s", prompt: "Due?", files: [{ data, mimeType: "text/plain" }] });
  expect((await runner.runs.get(runId, { waitMs: 40_000 })).text).toBe("Ok.");
  await runner.close();
  await store.close();
  expect([held.prompt, transport.requests[0].text.includes("A line of the report.")]).toEqual(["Due?", true]);
  expect(statSync(join(stateDir, "inbox/log.jsonl")).size).toBeLessThan(5000);
});
