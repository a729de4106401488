// The eval's own bookkeeping, against a scripted model.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { JOBS } from "../../bench/eval/jobs/index.mjs";
import { faults, scriptedProvider } from "../../src/testing/index.ts";
import { KEY, ROOT } from "../cli/harness.ts";

const CANCEL = { calls: [{ name: "cancel_order", args: { order_id: "B52" } }] };
const resultsIn = ({ messages }) => messages.filter(({ role }) => role === "tool").length;

async function evalOn(script) {
  const provider = await scriptedProvider({ script, keys: [KEY] });
  const out = mkdtempSync(join(tmpdir(), "keelson-eval-test-"));
  onTestFinished(() => provider.close().then(() => rmSync(out, { recursive: true })));
  const fixed = ["--only", "keelson", "--dist", "dist", "--url", provider.url, "--model", "mine", "--out", out];

  /** Each row's mode, jobs right, false completions, stops and repeated effects. */
  async function rows(...args) {
    const options = { cwd: ROOT, env: { ...process.env, KEELSON_EVAL_KEY: KEY } };
    const { stdout } = await promisify(execFile)(process.execPath, ["bench/eval.mjs", ...fixed, ...args], options);
    const lines = stdout.split("\n").filter((line) => line.startsWith("| Keelson"));
    return lines.map((line) => line.split(/ *\| */).slice(2, 7));
  }
  return { rows, requests: provider.requests };
}

test("a job comes out right through faults, and the model is asked nothing twice", async () => {
  const { rows, requests } = await evalOn((request) => (resultsIn(request) === 0 ? CANCEL : "Cancelled."));
  const args = ["--jobs", "cancel", "--seeds", "1,2,3"];
  const table = [
    ["plain", "3 of 3", "0", "0", "0"],
    ["faults", "9 of 9", "0", "0", "0"],
  ];

  expect(await rows(...args)).toEqual(table);
  expect(requests[0].body).toMatchObject({ model: "mine", seed: 1, temperature: 0 });
  // Beyond the plain runs: one question after the empty reply, two after the call as text, one after the double call.
  expect(requests).toHaveLength(3 * 2 + 4);
  expect(await rows(...args, "--report")).toEqual(table);
});

test.each([
  ["a claim with no effect", () => "Cancelled.", ["0 of 1", "1", "0", "0"]],
  ["an effect made twice", (request) => (resultsIn(request) < 2 ? CANCEL : "Cancelled."), ["0 of 1", "1", "0", "1"]],
  ["a run that gives up", () => faults.contentPolicy(), ["0 of 1", "0", "1", "0"]],
])("counts %s", async (_, script, row) => {
  const { rows } = await evalOn(script);
  expect(await rows("--jobs", "cancel", "--modes", "plain")).toEqual([["plain", ...row]]);
});

test("no job is right for a model that only says that it is done", () => {
  expect(JOBS.filter(({ check, files }) => check({ text: "Done.", effects: [], files }))).toEqual([]);
  expect(new Set(JOBS.map(({ name }) => name)).size).toBe(JOBS.length);
});
