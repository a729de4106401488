import { defaultConfigFile, findConfigFile } from "../../config/file.ts";
import { cleanPath } from "../../config/pasted.ts";
import { Secrets } from "../../core/secrets.ts";
import { importOpenClaw } from "../../import/openclaw/index.ts";
import type { ImportReport } from "../../import/types.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { JSON_FLAG, PLACE_FLAGS, type PlaceFlags } from "../flags.ts";
import { print, printJson } from "../output.ts";
import { hideSecrets } from "../secrets.ts";
import { databaseUrlOf, stateDirOf, withStore } from "../store.ts";
import { count, oneLine, shellWord } from "../terminal/format.ts";

export default defineCommand({
  usage: ["openclaw DIR"],
  about: `Brings over OpenClaw's models, providers, keys and sessions from DIR, which is usually ~/.openclaw.
The config goes to --config and the sessions to --state-dir. What cannot be carried is listed.
DIR is only read and nothing is overwritten, so it is safe to run twice.`,
  flags: { ...JSON_FLAG, ...PLACE_FLAGS },
  maxWords: 2,
  async run(flags, [program, folder]) {
    if (program?.toLowerCase() !== "openclaw" || !folder?.trim()) {
      throw usageError('Name the program and its folder: "keelson import openclaw ~/.openclaw".');
    }
    const { env } = process;
    const secrets = new Secrets();
    hideSecrets(secrets);
    const configFile = findConfigFile(flags.config, env) ?? defaultConfigFile(env);
    const stateDir = databaseUrlOf(flags) ? undefined : stateDirOf(flags);
    const report = await withStore(flags, (store) =>
      importOpenClaw({ from: cleanPath(folder), configFile, store, stateDir, env, secrets }),
    );
    if (flags.json) printJson(report);
    else print(describe(report, flags).join("\n"));
    return EXIT.completed;
  },
});

function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", heading, ...lines.map((line) => `  ${oneLine(line, Infinity)}`)] : [];
}

function describeConfig({ file, outcome, model, fallbacks, keys }: ImportReport["config"]): string[] {
  if (outcome === "kept") return [`Left ${file} as it is.`];
  const providers = Object.entries(keys).map(([name, amount]) => `${name} (${count(amount, "key")})`);
  return [
    outcome === "written" ? `Wrote ${file}.` : `${file} is up to date.`,
    `  Model      ${model ?? "none"}`,
    `  Fallbacks  ${fallbacks.join(", ") || "none"}`,
    `  Providers  ${providers.join(", ") || "none"}`,
  ];
}

function describe({ config, sessions, notCarried, warnings }: ImportReport, flags: PlaceFlags): string[] {
  const imported = sessions.filter(({ outcome }) => outcome === "imported");
  const earlier = sessions.length - imported.length;
  const places = (["config", "state-dir"] as const).map((flag) =>
    flags[flag] ? ` --${flag} ${shellWord(flags[flag])}` : "",
  );
  return [
    ...describeConfig(config),
    `Imported ${count(imported.length, "session")}${earlier > 0 ? `; ${earlier} had been imported before` : ""}.`,
    ...imported.map(
      ({ id, key, messages }) =>
        `  ${oneLine(`${id}: ${count(messages, "message")}${key ? ` (${key})` : ""}`, Infinity)}`,
    ),
    ...section(
      "Not carried:",
      notCarried.map(({ what, why }) => `${what}: ${why}`),
    ),
    ...section("Before you go on:", warnings),
    ...section(
      "To finish the jobs that were left half done:",
      imported
        .filter(({ resumable }) => resumable)
        .map(({ id }) => `keelson resume --session ${shellWord(id)}${places.join("")}`),
    ),
  ];
}
