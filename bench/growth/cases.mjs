// One growth case in a process of its own, which prints what it cost as a line of JSON. Each checks its own outcome.
import assert from "node:assert";
import { appendFileSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { configFor } from "../contenders/keelson.mjs";
import { PROMPT, record, TOOL } from "../harness/workload.mjs";
import { measure } from "./measure.mjs";

const job = JSON.parse(process.argv[2]);
const { builtinTools, createRunner, defineTool } = await import(job.keelson);
const journalOf = (id) => join(job.stateDir, "sessions", `${id}.jsonl`);

function runnerWith(execute = ({ id }) => record(id)) {
  return createRunner({ config: configFor(job), stateDir: job.stateDir, tools: [defineTool({ ...TOOL, execute })] });
}

async function complete(runner, sessionId) {
  const result = await runner.run({ sessionId, prompt: PROMPT });
  assert.equal(result.status, "completed", result.message);
  return result;
}

/** Copies of one real session, each a minute older than the last. */
async function makeSessions(runner) {
  await complete(runner, "s0");
  const journal = readFileSync(journalOf("s0"), "utf8");
  for (let n = 1; n < job.size; n++) {
    const at = Date.now() - n * 60_000;
    writeFileSync(journalOf(`s${n}`), journal.replaceAll('"s0"', `"s${n}"`).replace(/"at":\d+/g, `"at":${at}`));
    utimesSync(journalOf(`s${n}`), new Date(at), new Date(at));
  }
}

/** Each prepares its input, and returns the work to be timed, which returns a note. */
const CASES = {
  async toolOutput() {
    const { execute } = builtinTools({ cwd: job.stateDir }).find(({ name }) => name === "exec");
    const command = `yes "a line of a very long build log" | head -c ${job.size}`;
    let output;
    const runner = await runnerWith(async ({ id }, context) => {
      output = await execute({ command }, context);
      return record(id);
    });
    return async () => {
      await complete(runner, "s");
      const { text } = output.content[0];
      assert(Number(/(\d+) characters are left out/.exec(text)[1]) > job.size - text.length);
      return `${Math.round(statSync(output.savedAs).size / 1e6)} MB saved`;
    };
  },

  async streamEvent() {
    const runner = await runnerWith();
    return async () => {
      const { status, text, message } = await runner.run({ prompt: PROMPT });
      if (status === "completed") assert.equal(text.length, job.eventBytes);
      else assert.match(message, /over 32 MB/);
      return status === "completed" ? "read whole" : "refused at 32 MB";
    };
  },

  /** A real stretch of work and its compaction, written again and again until the journal has the size. */
  async makeJournal() {
    const runner = await runnerWith();
    await complete(runner, "s");
    await runner.sessions.compact("s");
    const journal = readFileSync(journalOf("s"));
    const entries = journal.subarray(journal.indexOf("\n") + 1);
    assert(entries.includes('{"type":"checkpoint"'));
    for (let size = journal.length; size < job.size; size += entries.length) appendFileSync(journalOf("s"), entries);
    return async () => "";
  },

  async openJournal() {
    const runner = await runnerWith();
    assert(statSync(journalOf("s")).size >= job.size);
    return async () => {
      await complete(runner, "s");
      return "opened, and one step run";
    };
  },

  async listSessions() {
    const runner = await runnerWith();
    await makeSessions(runner);
    return async () => {
      const sessions = await runner.sessions.list({ limit: job.size });
      assert.equal(sessions.filter(({ status }) => status === "completed").length, job.size);
      return "all listed";
    };
  },

  /** As the console asks: again and again, while sessions change. */
  async pageSessions() {
    const runner = await runnerWith();
    await makeSessions(runner);
    const startedAt = performance.now();
    await runner.sessions.list({ limit: 50 });
    const firstMs = performance.now() - startedAt;
    return async () => {
      for (let n = 0; n < 12; n++) {
        await complete(runner, `new${n}`);
        assert.equal((await runner.sessions.list({ limit: 50 }))[0].id, `new${n}`);
      }
      return `first page in ${Math.round(firstMs)} ms`;
    };
  },
};

await measure(await CASES[job.name](), job.stateDir);
