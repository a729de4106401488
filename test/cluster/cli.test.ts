// The built command line, as separate processes.
import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { progressOf, startCluster } from "../../bench/cluster/cluster.mjs";
import { fileStore } from "../../src/store/file/index.ts";
import { ended, folder, started, write } from "../store/samples.ts";
import { describeWithPostgres } from "../store/with-postgres.ts";

const cli = resolve(import.meta.dirname, "../..", process.env.KEELSON_CLI ?? "dist/cli.js");
const keelson = (args, env = {}) =>
  promisify(execFile)(process.execPath, [cli, ...args], { env: { HOME: folder(), ...env } }).catch((error) => error);

test("a worker says that it needs a database", async () => {
  expect(await keelson(["worker"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--database") });
});

describeWithPostgres("the command line with a database", (server) => {
  test("a gateway finishes the job of a worker that is killed, and both stop on SIGTERM", async () => {
    const script = (request) =>
      progressOf(request).step ? "Done." : { calls: [{ name: "effect", args: { ms: 600_000 } }] };
    const cluster = await startCluster(await server.createDatabase(), script);
    onTestFinished(cluster.close);
    const [front, worker] = await Promise.all([cluster.gateway(), cluster.worker()]);
    const { body } = await cluster.call(front, "/v1/runs", { prompt: "job 1" });
    await vi.waitFor(() => expect(cluster.effects()).toHaveLength(1), 30_000);
    await worker.stop("SIGKILL");
    const working = await cluster.gateway(0, []);
    expect((await cluster.call(front, `/v1/runs/${body.runId}?waitMs=45000`)).body.text).toBe("Done.");
    expect(cluster.effects()).toEqual([{ by: worker.name }]);
    const members = [front, working, await cluster.worker()];
    expect(await Promise.all(members.map((member) => member.stop("SIGTERM")))).toEqual([0, 0, 0]);
  });

  test("sessions are copied into the database, and then listed and deleted there", async () => {
    const [dir, env] = [folder(), { KEELSON_DATABASE_URL: await server.createDatabase() }];
    await write(fileStore(dir), "s1", [started("A title"), ended("A title")]);
    const json = async (...args) => JSON.parse((await keelson(["sessions", ...args, "--json"], env)).stdout);
    expect(await json("copy", "--state-dir", dir)).toEqual({ copied: 1, unchanged: 0, notes: 0, failed: [] });
    expect(await json("copy", "s1", "--state-dir", dir)).toMatchObject({ copied: 0, unchanged: 1 });
    expect((await json("list")).sessions).toMatchObject([{ id: "s1", title: "A title", status: "completed" }]);
    await json("delete", "s1");
    expect((await json("list")).sessions).toEqual([]);
  });

  test("a wrong password is explained, and not shown", async () => {
    const { code, stderr } = await keelson([
      "sessions",
      "--database",
      `postgres://keelson:hunter2secret@127.0.0.1:${server.port}/postgres`,
    ]);
    expect([code, stderr.includes("hunter2secret")]).toEqual([1, false]);
    expect(stderr).toMatch(/user and password/);
  });
});
