import type { Log } from "../../core/log.ts";
import { isLoopback } from "../../gateway/host.ts";
import { DEFAULT_HOST, DEFAULT_PORT, type Gateway, startGateway } from "../../gateway/index.ts";
import { findToken, type Token } from "../../gateway/token.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { AGENT_FLAGS, PLACE_FLAGS } from "../flags.ts";
import { stderrLog } from "../log.ts";
import { print, reserveStdout } from "../output.ts";
import { runService } from "../service.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { databaseUrlOf, stateDirOf } from "../store.ts";

export default defineCommand({
  usage: ["[options]"],
  about: "Serves runs, an OpenAI-compatible API and the console over HTTP, until SIGTERM or Ctrl-C.",
  flags: {
    host: { value: "H", help: `The address to bind to (default: ${DEFAULT_HOST})` },
    port: { value: "N", help: `The port; 0 picks a free one (default: ${DEFAULT_PORT})` },
    "no-worker": { help: 'With a database: leave the runs to "keelson worker"' },
    ...AGENT_FLAGS,
    ...PLACE_FLAGS,
  },
  async run(flags) {
    reserveStdout();
    const host = flags.host?.trim() || DEFAULT_HOST;
    const port = portOf(flags.port);
    const worker = !flags["no-worker"];
    if (!worker && !databaseUrlOf(flags))
      throw usageError("--no-worker needs --database, or nothing would run the jobs.");
    const settings = await loadSettings(flags);
    requireModel(settings);
    const token = await findToken(stateDirOf(flags));
    settings.secrets.add(token.value);
    const log = stderrLog(settings.secrets);

    await runService(flags, settings, {
      name: "gateway",
      log,
      async start(runner) {
        const gateway = await startGateway({ runner, worker, host, port, token: token.value, log });
        print(`listening on ${gateway.url}`);
        announce(gateway, token, log);
        if (!isLoopback(host)) {
          log("warn", "gateway.exposed", { advice: "The token travels in clear: put TLS in front." });
        }
        return () => gateway.close();
      },
    });
    return EXIT.completed;
  },
});

function portOf(text = String(DEFAULT_PORT)): number {
  if (/^\s*\d+\s*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw usageError("--port must be a number from 0 to 65535.");
}

/** Only a person at a terminal is shown the token, and only one that we made. A log gets where to find it. */
function announce({ consoleLink }: Gateway, { file }: Token, log: Log): void {
  const [address] = consoleLink.split("#");
  const tokenIn = file ?? "$KEELSON_TOKEN";
  if (!process.stderr.isTTY) log("info", "gateway.ready", { console: address, tokenIn });
  // Not through `say`, which would hide the token.
  else process.stderr.write(`Console: ${file ? consoleLink : address}\nThe token is in ${tokenIn}.\n`);
}
