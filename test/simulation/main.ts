// The program behind `npm run simulate`.
import { parseArgs } from "node:util";
import { simulateScheduler } from "./scheduler/simulate.ts";
import { describeFailure, type Outcome, parseCrash, simulate, withEveryCrash } from "./simulate.ts";

const USAGE =
  "Usage: npm run simulate -- [--scheduler] [--runs N] [--seed S] [--every-write | --crash WRITE:WHEN] [--trace]";
const MOST_FAILURES_SHOWN = 20;
const PROGRESS_EVERY = 2_000;

function readOptions() {
  const { values } = parseArgs({
    options: {
      runs: { type: "string", default: "1000" },
      seed: { type: "string", default: "1" },
      crash: { type: "string" },
      "every-write": { type: "boolean" },
      scheduler: { type: "boolean" },
      trace: { type: "boolean" },
    },
  });
  const wholeNumber = (name: "runs" | "seed"): number => {
    if (/^[1-9]\d{0,8}$/.test(values[name])) return Number(values[name]);
    throw new Error(`--${name} takes a whole number from 1 to 999999999, not "${values[name]}".`);
  };
  const crash = values.crash === undefined ? undefined : parseCrash(values.crash);
  return { ...values, runs: wholeNumber("runs"), seed: wholeNumber("seed"), crash };
}

/** Seeds count up from the first, for as long as more runs are wanted. */
async function* outcomes(options: ReturnType<typeof readOptions>): AsyncGenerator<Outcome> {
  const variation = { log: options.trace ? console.log : undefined };
  const play = options.scheduler ? simulateScheduler : simulate;
  for (let seed = options.seed; ; seed++) {
    if (options["every-write"]) yield* withEveryCrash((crash) => play(seed, crash, variation));
    else yield await play(seed, options.crash, variation);
  }
}

async function main(options: ReturnType<typeof readOptions>): Promise<void> {
  const startedAt = performance.now();
  const seen = new Map<string, number>();
  let [runs, failures, requests] = [0, 0, 0];
  for await (const outcome of outcomes(options)) {
    requests += outcome.requests;
    for (const what of outcome.seen) seen.set(what, (seen.get(what) ?? 0) + 1);
    if (outcome.problems.length > 0 && ++failures <= MOST_FAILURES_SHOWN) {
      console.log(`FAILED ${describeFailure(outcome)}`);
    }
    if (++runs === options.runs) break;
    if (runs % PROGRESS_EVERY === 0) console.log(`${runs} runs, ${failures} failed`);
  }
  for (const what of [...seen.keys()].sort()) console.log(`${`${seen.get(what)}`.padStart(8)}  ${what}`);
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  console.log(`${runs} runs, ${failures} failed, ${requests} requests, ${seconds} s`);
  process.exitCode = failures > 0 ? 1 : 0;
}

try {
  await main(readOptions());
} catch (error) {
  console.error(`${error instanceof Error ? error.message : error}\n${USAGE}`);
  process.exitCode = 2;
}
