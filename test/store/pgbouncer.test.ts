import { expect, onTestFinished, test } from "vitest";
import { startPgBouncer } from "../../scripts/pgbouncer.mjs";
import { findPgBouncer } from "../../scripts/postgres.mjs";
import { createRunner, postgresStore } from "../../src/index.ts";
import { Database } from "../../src/store/postgres/database.ts";
import { scriptedProvider } from "../../src/testing/index.ts";
import { describeWithPostgres } from "./with-postgres.ts";

describeWithPostgres("through a stock PgBouncer", (server) => {
  const pooled = test.runIf(findPgBouncer() || process.env.KEELSON_REQUIRE_POSTGRES === "1");

  async function pooledUrl() {
    const pooler = await startPgBouncer(await server.createDatabase());
    onTestFinished(pooler.remove);
    return pooler.url;
  }

  pooled("a session goes on in a second store, on the connections that the first gave back", async () => {
    const url = await pooledUrl();
    const provider = await scriptedProvider({ script: ["One.", "Two."] });
    onTestFinished(provider.close);
    for (const text of ["One.", "Two."]) {
      const store = await postgresStore(url);
      const runner = await createRunner({ config: provider.config, env: {}, store });
      expect(await runner.run({ sessionId: "s", prompt: "Count." })).toMatchObject({ status: "completed", text });
      await runner.close();
      await store.close();
    }
    expect(provider.requests[1].text).toContain("One.");
  });

  pooled("a session has one writer", async () => {
    const url = await pooledUrl();
    const [first, second] = [await postgresStore(url), await postgresStore(url)];
    const held = await first.open("s", {});
    let closing;
    await second.open("s", { onBusy: () => (closing = held.close()) });
    expect(closing).toBeDefined();
    await Promise.all([first.close(), second.close()]);
  });

  pooled("a transaction that is left open still times out", async () => {
    const db = new Database(await pooledUrl(), 1);
    const rows = await db.query("select current_setting('idle_in_transaction_session_timeout') as timeout");
    await db.pool.end();
    expect(rows).toEqual([{ timeout: "5s" }]);
  });
});
