import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { root } from "../../scripts/prepare.mjs";
import { freePort, llamaServer } from "../../test/live/support/server.mjs";
import { versionOf } from "../harness/install.mjs";
import { printTable } from "../harness/report.mjs";
import { faultsFor } from "./faults.mjs";
import { JOBS } from "./jobs/index.mjs";
import { openModel } from "./model.mjs";
import { RUNNERS, readOptions } from "./options.mjs";
import { digestOf, recordsIn } from "./records.mjs";
import { COLUMNS, transcriptOf } from "./report.mjs";
import { runJob } from "./run-job.mjs";

const options = readOptions(process.argv.slice(2));
const { params, maxTokens, without } = options;
const local = options.url ? undefined : await llamaServer(await freePort(), 4096);
const modelId = options.model ?? local.model;
const out = resolve(root, options.out ?? ".cache/eval");
const folder = join(out, `${modelId.replace(/[^\w.-]/g, "_")}-${digestOf([options.url, params, maxTokens])}`);
const results = recordsIn(join(folder, "results"));

if (!options.report) await runAll();
report();

/** A job is run once with each seed, and under faults once with each of that seed's faults. */
function casesOf(runner, mode) {
  return options.jobs.flatMap((job) =>
    options.seeds.flatMap((seed) =>
      (mode === "faults" ? faultsFor(JOBS.indexOf(job) + seed) : [undefined]).map((fault) => {
        const name = [runner, fault?.name.replaceAll(" ", "-") ?? mode, job.name, seed, ...without].join(".");
        return { name, job, seed, fault };
      }),
    ),
  );
}

async function runAll() {
  const dist = resolve(root, options.dist ?? "dist");
  const load = (file) => import(pathToFileURL(join(dist, file)));
  const keelson = { ...(await load("index.js")), ...(await load("testing.js")) };
  const ask = openModel({
    baseUrl: options.url ?? local.baseUrl,
    key: process.env.KEELSON_EVAL_KEY,
    start: local?.start,
    replies: recordsIn(join(folder, "replies")),
  });
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));

  for (const mode of options.modes) {
    for (const runner of options.runners) {
      const { default: run } = await import(RUNNERS[runner].module);
      for (const { name, job, seed, fault } of casesOf(runner, mode)) {
        const settings = { keelson, modelId, maxTokens, without, params: { seed, ...params }, place: digestOf(out) };
        const result = await runJob({ job, run, ask, fault, ...settings });
        results.write(name, result);
        console.error(`${name}: ${result.outcome}`);
      }
    }
  }
  await local?.kill();
}

function report() {
  const rows = options.modes.flatMap((mode) =>
    options.runners.map((runner) => {
      const kept = casesOf(runner, mode)
        .map(({ name }) => ({ name, ...results.read(name) }))
        .filter(({ outcome }) => outcome);
      const wrong = kept.filter(({ outcome }) => outcome !== "right");
      if (options.show) for (const result of wrong) console.log(transcriptOf(result));
      const { title, peer } = RUNNERS[runner];
      return [peer ? `${title} (${versionOf(peer)})` : title, mode, ...Object.values(COLUMNS).map((of) => of(kept))];
    }),
  );
  printTable([[modelId, "Mode", ...Object.keys(COLUMNS)], ...rows]);
  console.log(`\nThe results and transcripts are in ${join(folder, "results")}.`);
}
