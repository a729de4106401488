// Jobs of several steps, with every built-in tool on offer and the command line's own system prompt.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { liveAgent } from "./support/agent.ts";
import { chooseBackend } from "./support/backend.ts";

/** The system prompt names the folder, and a small model does the same thing twice only on the same prompt. */
const FOLDER = join(tmpdir(), "keelson-live");

const backend = await chooseBackend(4096);
beforeEach(() => backend.start());
afterAll(() => backend.kill());

async function work(files, flags, prompt) {
  const clear = () => rmSync(FOLDER, { recursive: true, force: true });
  clear();
  onTestFinished(clear);
  mkdirSync(FOLDER);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(FOLDER, name), content);

  const config = backend.config(backend.apis[0], { maxOutputTokens: 200 });
  const { run, show } = await liveAgent(config);
  const result = await run(prompt, { flags: ["--cwd", FOLDER, ...flags] });
  await show();
  return { ...result, succeeded: result.eventsOf("tool.end").filter(({ isError }) => !isError) };
}

const contentOf = (name) => readFileSync(join(FOLDER, name), "utf8");

describe(`the built-in tools on ${backend.name}`, () => {
  test("carry a fact from one file to another", async () => {
    const result = await work(
      { "notes.txt": "The berth number is 5926.\n" },
      ["--allow", "write(berth.txt)"],
      "Read notes.txt to learn the berth number. Once you know it, write it to berth.txt.",
    );

    expect(contentOf("berth.txt")).toContain("5926");
    expect(result.steps).toBeGreaterThanOrEqual(3);
  });

  test("search, edit and run a test in the sandbox, with no question", async () => {
    const result = await work(
      {
        "greet.sh": "echo Helo\n",
        "test.sh": '[ "$(sh greet.sh)" = Hello ] && echo passed\n',
      },
      ["--sandbox"],
      "Grep for Helo. Then edit ./greet.sh to replace Helo with Hello. Then run the command: sh test.sh",
    );

    expect(result.eventsOf("approval.needed")).toEqual([]);
    expect(result.succeeded.map(({ tool }) => tool)).toEqual(expect.arrayContaining(["grep", "edit", "exec"]));
    expect(contentOf("greet.sh")).toBe("echo Hello\n");
    expect(result.succeeded.findLast(({ tool }) => tool === "exec").text).toContain("passed");
  });
});
