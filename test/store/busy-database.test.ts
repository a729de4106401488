import { expect, onTestFinished, test } from "vitest";
import { Database } from "../../src/store/postgres/database.ts";
import { describeWithPostgres } from "./with-postgres.ts";

describeWithPostgres("a busy database", (server) => {
  test("a statement waits for a connection for as long as others are answered", async () => {
    const db = new Database(await server.createDatabase(), 1);
    onTestFinished(() => db.pool.end());
    await db.query("select 1");
    db.pool.options.connectionTimeoutMillis = 1_500;
    const answers = await Promise.all(Array.from({ length: 200 }, () => db.query("select pg_sleep(0.01)")));
    expect(answers).toHaveLength(200);
  });
});
