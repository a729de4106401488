import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { judgeSpending } from "@keelson/policy";
import { cleanPath, savedText } from "../../config/pasted.ts";
import { checkRunRequest } from "../../config/run-shape.ts";
import { messageOf } from "../../core/errors.ts";
import { fingerprint } from "../../core/hash.ts";
import { canonicalJson, isObject, type JsonObject, parseJson } from "../../core/json.ts";
import type { Runner } from "../../runner/runner.ts";
import { compileSchema } from "../../tools/schema.ts";
import { type Job, jobsIn } from "../batch/jobs.ts";
import { BatchProgress } from "../batch/progress.ts";
import { isPartlyPriced, type JobOutcome, runJobs } from "../batch/run-jobs.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { AGENT_FLAGS, CONTEXT_FLAG, LIMIT_FLAGS, limitsOf, OUTPUT_FLAGS, PLACE_FLAGS, PROMPT_FLAGS } from "../flags.ts";
import { printJson, reserveStdout, say, stdoutClosed } from "../output.ts";
import { readAll } from "../prompt.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { interruptibly } from "../signals.ts";
import { withStore } from "../store.ts";
import { oneLine } from "../terminal/format.ts";
import { withWorkbench } from "../workbench.ts";

const LARGEST_FILE_MB = 256;
/** Stdin, and the shell's `<(…)`: paths that say nothing of what comes through them. */
const PIPE = /^(stdin$|\/dev\/stdin$|\/(dev|proc\/self)\/fd\/)/;

export default defineCommand({
  usage: ["[options] FILE"],
  about: `Makes one run of each line of FILE ("-" for stdin), which is a JSON string or { "id", "prompt", … }.
Each result goes to stdout as a line of JSON. The same command again does only what is missing, and prints every result.`,
  flags: {
    schema: { value: "FILE", help: "A JSON Schema that each answer must fit. It comes back parsed, as `output`" },
    ...LIMIT_FLAGS,
    "max-cost": { value: "USD", help: "The most that the whole batch may cost. The other limits are for each run" },
    concurrency: { value: "N", help: "Jobs under way at once (default: lanes.main)" },
    name: { value: "NAME", help: "What the batch is known by, in place of the file's path. A new name starts afresh" },
    agent: { value: "NAME", help: "Run a plugin's agent" },
    "no-tools": { help: "Offer the model no tools" },
    ...AGENT_FLAGS,
    ...PROMPT_FLAGS,
    ...CONTEXT_FLAG,
    quiet: OUTPUT_FLAGS.quiet,
    ...PLACE_FLAGS,
  },
  maxWords: 1,
  async run(flags, [file]) {
    if (!file) throw usageError('Name a file of JSON Lines, as in "keelson batch jobs.jsonl > results.jsonl".');
    const { maxCostUsd, ...limits } = limitsOf(flags) ?? {};
    const { system, thinking } = checkRunRequest({ system: flags.system, thinking: flags.thinking });
    const outputSchema = flags.schema === undefined ? undefined : await readSchema(flags.schema);
    const loaded = await loadSettings(flags);
    requireModel(loaded);
    const concurrency = concurrencyOf(flags.concurrency) ?? loaded.lanes.main ?? 1;
    const path = file === "-" ? "stdin" : cleanPath(file);
    const source = file === "-" ? process.stdin : createReadStream(path);
    const jobs = jobsIn(savedText(await readAll(source, `The batch ${file}`, LARGEST_FILE_MB)));
    if (jobs.length === 0) throw usageError(`The batch ${file} has no jobs. Put one on each line.`);

    const isKnownByJobs = flags.name === undefined && PIPE.test(path);
    const knownBy = isKnownByJobs ? jobs.flatMap((job) => ("key" in job ? job.key : [])).sort() : (flags.name ?? path);
    // Options that change the answers make another batch.
    const { agent } = flags;
    const asked = { model: flags.model && loaded.model, thinking, outputSchema, agent };
    const id = fingerprint(canonicalJson([knownBy, system ?? "", asked]), 10);
    // Counted even with no limit, since a later try may bring one.
    const name = `batch ${flags.name ?? basename(path)} (${id})`;
    const budget = {
      name,
      maxCostUsd: maxCostUsd ?? undefined,
      maxTokens: maxCostUsd == null ? Number.MAX_SAFE_INTEGER : undefined,
    };
    const settings = {
      ...loaded,
      lanes: { ...loaded.lanes, main: concurrency },
      budgets: [...(loaded.budgets ?? []), budget],
    };

    reserveStdout();
    return withStore(flags, (store) =>
      withWorkbench(flags, { settings, store }, ({ runner, withContext }) =>
        interruptibly(async (interrupted) => {
          const given = { ...asked, system: withContext(system), limits, inheritTools: flags["no-tools"] && false };
          const defined = Object.entries(given).filter(([, value]) => value !== undefined);
          const options = { ...Object.fromEntries(defined), trigger: "background" as const };
          const signal = AbortSignal.any([interrupted, stdoutClosed]);
          const progress = new BatchProgress(jobs.length, flags.quiet === true);
          const told = new Set<string>();
          let badLines = 0;
          await runJobs(runner, jobs, { id, options, concurrency, signal }, (job, outcome) => {
            progress.add(outcome);
            if ("problem" in outcome) badLines += 1;
            tell(job, outcome, told);
          });
          progress.end(!flags.quiet && (await isPartlyPriced(runner, id, jobs)));
          if (progress.completed === jobs.length) return EXIT.completed;
          const isSpent = maxCostUsd != null && (await hasSpent(runner, name));
          if (!flags.quiet) say(nextStep(progress.completed + badLines === jobs.length, isSpent, isKnownByJobs));
          return signal.aborted ? EXIT.aborted : EXIT.blocked;
        }),
      ),
    );
  },
});

async function hasSpent(runner: Runner, name: string): Promise<boolean> {
  const report = await runner.limits().catch(() => undefined);
  const own = report?.budgets.find((budget) => budget.name === name);
  return own !== undefined && judgeSpending(own.maxCostUsd, own.spent.costUsd, 0) === "spent";
}

function nextStep(hasOnlyBadLines: boolean, isSpent: boolean, isKnownByJobs: boolean): string {
  if (hasOnlyBadLines && isKnownByJobs) {
    return "Correct the lines that were not run, and send only those: without --name, other input is another batch.";
  }
  if (hasOnlyBadLines) return "Correct the lines that were not run. The same command again then runs only those.";
  if (isSpent) return "The batch has spent its --max-cost. With a higher one, the command does only what is missing.";
  return "The same command again does only what is missing.";
}

/** Every bad line is named. A reason for stopping is explained once, since it may stop thousands. */
function tell({ id, line }: Job, outcome: JobOutcome, told: Set<string>): void {
  if ("problem" in outcome) {
    say(`keelson: line ${line} was not run. ${oneLine(outcome.problem, 500)}`);
    printJson({ id, line, status: "invalid", message: outcome.problem });
    return;
  }
  const { status, reason = status, message = "" } = outcome.result;
  printJson({ id, line, ...outcome.result });
  if (status !== "completed" && !told.has(reason)) say(`keelson: line ${line} is ${status}. ${oneLine(message, 500)}`);
  told.add(reason);
}

function concurrencyOf(text: string | undefined): number | undefined {
  if (text === undefined || /^[1-9]\d{0,5}$/.test(text.trim())) return text === undefined ? undefined : Number(text);
  throw usageError("--concurrency must be a whole number, such as 20.");
}

async function readSchema(file: string): Promise<JsonObject> {
  const schema = parseJson(savedText(await readAll(createReadStream(cleanPath(file)), `The schema ${file}`)));
  if (!isObject(schema)) throw usageError(`The schema ${file} must be a JSON object, such as { "type": "object" }.`);
  try {
    return compileSchema(schema).json;
  } catch (error) {
    throw usageError(`The schema ${file} cannot be used. ${messageOf(error)}`);
  }
}
