import { parseArgs } from "node:util";
import { JOBS } from "./jobs/index.mjs";

const HELP = `npm run eval -- [options]
  --only NAMES     of keelson, ai-sdk, pi (all)
  --modes NAMES    of plain, faults (both)
  --jobs NAMES     jobs, or groups of them: ${[...new Set(JOBS.map(({ group }) => group))].join(", ")} (all)
  --seeds NUMBERS  each job runs with each; a seed also picks the job's three faults (1)
  --url URL        a Chat Completions server, such as http://localhost:11434/v1 (the live suite's llama.cpp)
  --model ID       its model. The key, if it needs one, is KEELSON_EVAL_KEY
  --params JSON    merged into each request; null removes a field ({"temperature":0})
  --max-tokens N   the most output of one reply (120)
  --without NAMES  built-in tools to leave out
  --dist DIR       the build of Keelson to measure (dist, rebuilt if it is stale)
  --out DIR        where results and the model's replies are kept (.cache/eval)
  --report         run nothing, and print the table of the kept results
  --show           print the transcript of each job that went wrong`;

export const RUNNERS = {
  keelson: { title: "Keelson", module: "./keelson.mjs" },
  "ai-sdk": { title: "AI SDK", module: "../peers/eval-ai-sdk.mjs", peer: "ai" },
  pi: { title: "pi", module: "../peers/eval-pi.mjs", peer: "@earendil-works/pi-agent-core" },
};

const TEXTS = ["only", "modes", "jobs", "seeds", "url", "model", "params", "max-tokens", "without", "dist", "out"];
const FLAGS = ["report", "show", "help"];

/** Prints the help and exits when asked to, or when the arguments are wrong. */
export function readOptions(args) {
  try {
    const options = Object.fromEntries([
      ...TEXTS.map((name) => [name, { type: "string" }]),
      ...FLAGS.map((name) => [name, { type: "boolean" }]),
    ]);
    const { values } = parseArgs({ args, options });
    if (!values.help) return interpret(values);
    console.log(HELP);
    process.exit(0);
  } catch (error) {
    console.error(`${error.message}\n\n${HELP}`);
    process.exit(2);
  }
}

function interpret(values) {
  if (Boolean(values.url) !== Boolean(values.model)) throw new Error("Give --url and --model together.");
  if (values.url && !/^https?:\/\/./.test(values.url)) throw new Error("--url must start with http:// or https://.");
  const wanted = pick(values.jobs, [...new Set(JOBS.flatMap(({ name, group }) => [group, name]))]);
  return {
    ...values,
    runners: pick(values.only, Object.keys(RUNNERS)),
    modes: pick(values.modes, ["plain", "faults"]),
    jobs: JOBS.filter(({ name, group }) => wanted.includes(name) || wanted.includes(group)),
    seeds: (values.seeds ?? "1").split(",").map((text) => count(text, "--seeds")),
    maxTokens: count(values["max-tokens"] ?? "120", "--max-tokens"),
    params: { temperature: 0, ...objectOf(values.params ?? "{}") },
    without: values.without?.split(",") ?? [],
  };
}

function pick(list, known) {
  const chosen = list?.split(",").map((name) => name.trim()) ?? known;
  const unknown = chosen.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`"${unknown}" is not one of ${known.join(", ")}.`);
  return chosen;
}

function count(text, flag) {
  if (!/^\s*[1-9]\d*\s*$/.test(text)) throw new Error(`${flag} takes whole numbers from 1, not "${text}".`);
  return Number(text);
}

function objectOf(text) {
  try {
    const value = JSON.parse(text);
    if (value?.constructor === Object) return value;
  } catch {
    // The message below says what is wanted.
  }
  throw new Error(`--params takes a JSON object, not ${text}.`);
}
