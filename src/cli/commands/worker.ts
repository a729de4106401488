import { logRunEvent } from "../../http/log.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { AGENT_FLAGS, PLACE_FLAGS } from "../flags.ts";
import { stderrLog } from "../log.ts";
import { print, reserveStdout } from "../output.ts";
import { runService } from "../service.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { databaseUrlOf } from "../store.ts";

export default defineCommand({
  usage: ["--database URL [options]"],
  about: "Runs the jobs that the gateways on this database accept, until SIGTERM or Ctrl-C.",
  flags: {
    ...AGENT_FLAGS,
    ...PLACE_FLAGS,
    "state-dir": { value: "DIR", help: "Where MCP sign-ins are kept. All else is in the database" },
    database: { value: "URL", help: "The PostgreSQL database (default: $KEELSON_DATABASE_URL)" },
  },
  async run(flags) {
    reserveStdout();
    const database = databaseUrlOf({ database: flags.database });
    if (!database) throw usageError("A worker needs a database: pass --database URL, or set KEELSON_DATABASE_URL.");
    const settings = await loadSettings(flags);
    requireModel(settings);
    const log = stderrLog(settings.secrets);

    await runService({ ...flags, database }, settings, {
      name: "worker",
      log,
      onEvent: (event) => logRunEvent(log, event),
      async start(runner) {
        await runner.work();
        print("worker ready");
        return () => runner.close({ drainMs: settings.gateway.drainMs });
      },
    });
    return EXIT.completed;
  },
});
