import { createRunner, fileStore, postgresStore, type Runner } from "keelson";
import { standInModel } from "../stand-ins/model.ts";
import { supportAgent } from "./agent.ts";
import { bank } from "./bank.ts";
import { databaseUrl, dataDir, hasModelKey } from "./settings.ts";

/** The server and the worker make the same runner. */
export async function openRunner(): Promise<Runner> {
  const store = databaseUrl ? await postgresStore(databaseUrl) : fileStore(dataDir);
  const runner = await createRunner({
    // With no config, Keelson takes the model of the first key that it finds in the environment.
    ...(hasModelKey ? {} : standInModel()),
    store,
    agents: { support: supportAgent(bank) },
    log: (level, event, fields) => console.error(level, event, fields),
  });

  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, async () => {
      await runner.close({ drainMs: 30_000 });
      await store.close();
      process.exit();
    });
  }
  return runner;
}
