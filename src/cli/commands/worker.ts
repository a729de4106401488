import { once } from "node:events";
import { logRunEvent } from "../../http/log.ts";
import { withAgent } from "../agent.ts";
import { defineCommand, EXIT, usageError } from "../command.ts";
import { AGENT_FLAGS, PLACE_FLAGS } from "../flags.ts";
import { stderrLog } from "../log.ts";
import { print, reserveStdout } from "../output.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { interruptibly } from "../signals.ts";
import { databaseUrlOf, withStore } from "../store.ts";

export default defineCommand({
  usage: ["--database URL [options]"],
  about: "Runs the jobs that the gateways on this database accept, until SIGTERM or Ctrl-C.",
  flags: {
    ...AGENT_FLAGS,
    ...PLACE_FLAGS,
    "state-dir": { value: "DIR", help: "Not used: a worker keeps everything in the database" },
    database: { value: "URL", help: "The PostgreSQL database (default: $KEELSON_DATABASE_URL)" },
  },
  async run(flags) {
    reserveStdout();
    const database = databaseUrlOf({ database: flags.database });
    if (!database) throw usageError("A worker needs a database: pass --database URL, or set KEELSON_DATABASE_URL.");
    const settings = await loadSettings(flags);
    requireModel(settings);
    const log = stderrLog(settings.secrets);

    await withStore({ database }, (store) =>
      withAgent(
        flags,
        settings,
        store,
        (runner) =>
          interruptibly(async (signal) => {
            await runner.work();
            print("worker ready");
            if (!signal.aborted) await once(signal, "abort");
            log("info", "worker.draining", { signal: signal.reason, drainMs: settings.gateway.drainMs });
            await runner.close({ drainMs: settings.gateway.drainMs });
          }),
        { log, onEvent: (event) => logRunEvent(log, event) },
      ),
    );
    log("info", "worker.stopped");
    return EXIT.completed;
  },
});
