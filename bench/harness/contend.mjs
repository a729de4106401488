// Runs one contender on one workload, and prints what it did and what that cost as a line of JSON.
import { record } from "./workload.mjs";

const job = JSON.parse(process.argv[2]);
const work = { toolCalls: 0, characters: 0 };

const { default: prepare } = await import(job.module);
const runSession = await prepare({
  ...job,
  lookup({ id }) {
    work.toolCalls += 1;
    return record(id);
  },
  read(text) {
    work.characters += text.length;
  },
});

const startedAt = performance.now();
const before = process.cpuUsage();
await Promise.all(Array.from({ length: job.sessions }, (_, index) => runSession(`session-${index}`)));
const { user, system } = process.cpuUsage(before);

const elapsedMs = performance.now() - startedAt;
const report = { ...work, elapsedMs, cpuMs: (user + system) / 1000, peakMb: process.resourceUsage().maxRSS / 1024 };
process.stdout.write(`${JSON.stringify(report)}\n`, () => process.exit());
