import { quoted } from "../../config/mistake.ts";
import { suggest } from "../../core/nearest.ts";
import { createRunner } from "../../runner/create.ts";
import type { KeyReport } from "../../runner/types.ts";
import type { HealthRecord } from "../../store/types.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { JSON_FLAG, PLACE_FLAGS } from "../flags.ts";
import { print, printJson, say } from "../output.ts";
import { loadSettings } from "../settings.ts";
import { withStore } from "../store.ts";
import { count, duration } from "../terminal/format.ts";
import { table } from "../terminal/table.ts";

export default defineCommand({
  usage: ["", "reset [PROVIDER]"],
  about: `Shows each key by its fingerprint and each model, with their cooldowns and what their errors have taught.
"reset" forgets those: all of them, or the ones that match.`,
  flags: {
    key: { value: "FINGERPRINT", help: "reset: only this key" },
    model: { value: "P/M", short: "m", help: "reset: only this model" },
    ...JSON_FLAG,
    ...PLACE_FLAGS,
  },
  maxWords: 2,
  async run(flags, [action = "list", provider]) {
    if (action !== "list" && action !== "reset") throw usageError('Use "keelson keys" or "keelson keys reset".');
    const config = await loadSettings({ config: flags.config });
    await withStore(flags, async (store) => {
      const runner = await createRunner({ config, store });
      if (action === "reset") {
        const { records } = await runner.keys.report();
        const known = [...Object.keys(config.providers), ...records.map((record) => record.provider)];
        if (provider && !known.includes(provider)) {
          throw usageError(`There is no provider ${quoted(provider)}. ${suggest(provider, known)}`);
        }
        const reset = await runner.keys.reset({ provider, key: flags.key, model: flags.model });
        if (flags.json) printJson({ reset });
        else print(`Forgot ${count(reset, "record")}.`);
      } else {
        (flags.json ? printJson : show)(await runner.keys.report());
      }
      await runner.close();
    });
    return EXIT.completed;
  },
});

function describe(record: HealthRecord, now: number): string {
  if (record.kind === "lessons") return `learnt ${JSON.stringify(record.lessons)}`;
  const cause = `${record.reason}${record.key && record.model ? ` on ${record.model}` : ""}`;
  const history = `${cause}, ${count(record.failures, "failure")}`;
  return record.until > now ? `cooling for ${duration(record.until - now)} (${history})` : `ready (was: ${history})`;
}

function show({ keys, models, records }: KeyReport): void {
  const keyOf = (record: HealthRecord): string | undefined => (record.kind === "cooldown" ? record.key : undefined);
  const stateOf = (matches: (record: HealthRecord) => boolean): string =>
    records
      .filter(matches)
      .map((record) => describe(record, Date.now()))
      .join("; ") || "ready";

  // Another config that shares the store may have left records too.
  const others = records.flatMap((record) =>
    keyOf(record) ? { provider: record.provider, key: keyOf(record) ?? "" } : [],
  );
  const keyRows = [...new Map([...keys, ...others].map((each) => [`${each.provider} ${each.key}`, each])).values()].map(
    ({ provider, key }) => [provider, key, stateOf((record) => record.provider === provider && keyOf(record) === key)],
  );
  const allModels = new Set([...models, ...records.flatMap((record) => (keyOf(record) ? [] : (record.model ?? [])))]);
  const modelRows = [...allModels].map((model) => [
    model,
    stateOf((record) => !keyOf(record) && record.model === model),
  ]);

  if (keyRows.length > 0) print(`${table([["PROVIDER", "KEY", "STATE"], ...keyRows])}\n`);
  else say('No keys are set. "keelson doctor" says how to set one.');
  if (modelRows.length > 0) print(table([["MODEL", "STATE"], ...modelRows]));
}
