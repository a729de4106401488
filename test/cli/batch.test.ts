import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { setUp, until } from "./harness.ts";

const resultsOf = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.line - b.line);
const prompts = (count) => Array.from({ length: count }, (_, i) => JSON.stringify(`Job ${i}.`)).join("\n");

test("batch names each bad line, runs the rest, and parses answers by --schema", async () => {
  const { cwd, keelson, provider } = await setUp(({ messages }) => JSON.stringify({ said: messages[0].text }));
  const lines = [
    '"One."',
    "",
    "// A note",
    '{"id":"b","prompt":"Two."}',
    "Three.",
    '{"id":"b","prompt":"Again."}',
    '{"promt":"Four."}',
    '{"prompt":"Five.","thinking":"lots"}',
    '"One."',
    '{"id":1234567890123456789,"prompt":"Six."}',
  ];
  writeFileSync(join(cwd, "jobs.jsonl"), `\ufeff${lines.join("\r\n")}`, "utf16le");
  writeFileSync(join(cwd, "schema.json"), JSON.stringify({ type: "object", required: ["said"] }));
  const run = await keelson(["batch", "jobs.jsonl", "--schema", "schema.json", "--no-tools"]);
  expect(resultsOf(run).map(({ id, status, output }) => [id, output?.said ?? status])).toEqual([
    [1, "One."],
    ["b", "Two."],
    [5, "invalid"],
    ["b", "invalid"],
    [7, "invalid"],
    [8, "invalid"],
    [9, "One."],
    [10, "invalid"],
  ]);
  for (const words of [
    "line 5 was not run. It is not JSON",
    "same `id` as line 4",
    'Did you mean "prompt"',
    "line 8",
    "too long a number",
    "3 of 8 jobs completed",
    "Correct the lines",
  ]) {
    expect(run.stderr).toContain(words);
  }
  expect([run.code, provider.requests.map(({ tools }) => tools.length)]).toEqual([1, [0, 0, 0]]);
});

test("batch does only what is missing after a kill, though lines have moved", async () => {
  const { cwd, keelson, start, provider, json } = await setUp(({ index }) =>
    index === 3 ? new Promise(() => {}) : "Done.",
  );
  writeFileSync(join(cwd, "jobs.jsonl"), prompts(6));
  const first = start(["batch", "jobs.jsonl", "--concurrency", "1"]);
  await until(() => provider.requests.length === 4);
  first.child.kill("SIGKILL");
  await first.done;
  writeFileSync(join(cwd, "jobs.jsonl"), `"A new one."\n${prompts(6)}`);
  const again = await keelson(["batch", "jobs.jsonl"]);
  expect([again.code, resultsOf(again).length, provider.requests.length]).toEqual([0, 7, 8]);
  expect(again.stderr).toContain("7 of 7 jobs completed (3 from an earlier try)");
  expect((await json(["usage"])).spending).toMatchObject([{ calls: 8 }]);
});

test("--max-cost holds for the whole batch and every try, and usage shows what was spent", async () => {
  const script = () => ({ text: "Done.", usage: { input: 10, output: 100 } });
  const { keelson, provider } = await setUp(script, { cost: { input: 0, output: 100 } });
  const batch = (cost) => keelson(["batch", "-", "--max-cost", cost], { input: prompts(8) });
  const first = await batch("0.03");
  expect([first.code, provider.requests.length]).toEqual([1, 3]);
  expect(first.stderr.match(/is spent/g)).toHaveLength(1);
  expect(first.stderr).toContain("spent its --max-cost");
  expect([(await batch("0.03")).code, provider.requests.length]).toEqual([1, 3]);
  expect([(await batch("1")).code, provider.requests.length]).toEqual([0, 8]);
  expect((await keelson(["usage", "--since", "1h"])).stdout).toMatch(/total +8 +80 +0 +800 +\$0\.0800/);
  expect(await keelson(["usage", "--since", "yesterday"])).toMatchObject({ code: 2 });
});

test("a batch on stdin is known by its jobs, unless it has a name", async () => {
  const script = () => ({ text: "Done.", usage: { input: 10, output: 100 } });
  const { keelson, provider } = await setUp(script, { cost: { input: 0, output: 100 } });
  const batch = async (input, ...flags) => {
    const { code } = await keelson(["batch", "-", "--max-cost", "0.02", ...flags], { input });
    return [code, provider.requests.length];
  };
  expect(await batch('"A."\n"B."')).toEqual([0, 2]);
  expect(await batch('"B."\n"A."')).toEqual([0, 2]);
  expect(await batch('"A."\n"C."')).toEqual([0, 4]);
  expect(await batch('"A."', "--name", "n")).toEqual([0, 5]);
  expect(await batch('"A."\n"B."', "--name", "n")).toEqual([0, 6]);
});
