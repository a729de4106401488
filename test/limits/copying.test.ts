import { expect, onTestFinished, test, vi } from "vitest";
import { createAccount, mergeAccount } from "../../packages/policy/src/index.ts";
import { copyToDatabase } from "../../src/cli/copy.ts";
import { createRunner, postgresStore } from "../../src/index.ts";
import { scriptedProvider } from "../../src/testing/index.ts";
import { folder } from "../store/samples.ts";
import { describeWithPostgres } from "../store/with-postgres.ts";

vi.mock("../../src/cli/output.ts");

describeWithPostgres("copying a file store", (server) => {
  test("adds its bill and its budgets' spending to the database's, once however often it is run", async () => {
    const [stateDir, database] = [folder(), await server.createDatabase()];
    const provider = await scriptedProvider({ script: () => ({ text: "Done.", usage: { input: 90, output: 10 } }) });
    onTestFinished(() => provider.close());
    const config = {
      model: "p/m",
      providers: { p: { api: "openai-chat", baseUrl: provider.url, keys: ["k"] } },
      budgets: [{ name: "all", maxTokens: 300 }],
    };
    const store = await postgresStore(database);
    const [onFiles, onDatabase] = [await createRunner({ config, stateDir }), await createRunner({ config, store })];
    onTestFinished(() => Promise.all([onFiles.close(), onDatabase.close()]).then(() => store.close()));
    await onDatabase.run({ prompt: "Hello." });

    for (const calls of [2, 3]) {
      await onFiles.run({ prompt: "Hello.", tenant: "acme" });
      for (const _ of [1, 2]) expect(await copyToDatabase({ "state-dir": stateDir, database })).toBe(0);
      expect(await onDatabase.usage({ tenant: "acme" })).toEqual(await onFiles.usage({}));
      expect((await onDatabase.limits()).budgets).toMatchObject([{ spent: { tokens: 100 * calls } }]);
    }
    expect((await onDatabase.run({ prompt: "Hello." })).reason).toBe("budget");
  });
});

test("of two accounts that are merged, only the later period counts", () => {
  const account = (renewsAt, tokens) => ({ ...createAccount(), renewsAt, spent: { costUsd: 0, tokens } });
  const merged = [1, 2, 3].map((renewsAt) => mergeAccount(account(2, 10), account(renewsAt, 5), "files"));
  expect(merged).toMatchObject([account(2, 10), account(2, 15), account(3, 5)]);
});
