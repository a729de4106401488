// The command line on a real pseudo-terminal, which util-linux's `script` provides.
import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { shellWord } from "../../src/cli/terminal/format.ts";
import { faults } from "../../src/testing/index.ts";
import { CLI, exec, setUp, until } from "./harness.ts";

const hasScript = /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");

function onTerminal({ start }, args, env = {}) {
  const command = `exec ${[process.execPath, CLI, ...args].map(shellWord).join(" ")}`;
  const run = start(["-qefc", command, "/dev/null"], { program: ["script"], env: { TERM: "xterm", ...env } });
  let seen = 0;
  run.typeAfter = async (prompt, keys) => {
    await until(() => run.stdout.includes(prompt, seen));
    seen = run.stdout.indexOf(prompt, seen) + prompt.length;
    run.child.stdin.write(keys);
  };
  return run;
}

describe.skipIf(!hasScript)("on a terminal", () => {
  it("streams once, takes back a cut attempt, counts a wait down, and respects NO_COLOR", async () => {
    const script = [faults.cut("one\ntwo\nthree"), faults.rateLimit({ retryAfterMs: 1000 }), "Answer", "Again"];
    const setup = await setUp(script);
    const { stdout } = await onTerminal(setup, ["run", "x"]).done;
    expect(stdout).toContain("one\r\ntwo\r\nthree\r\x1b[2A\x1b[J");
    expect(stdout).toMatch(/trying again in [12] s/);
    expect(stdout.split("Answer")).toHaveLength(2);
    expect(stdout).toContain("\x1b[32mcompleted");
    expect((await onTerminal(setup, ["run", "x"], { NO_COLOR: "1" }).done).stdout).not.toMatch(/\[\d+m/);
  });

  it("asks for each approval, and not again after 'always'", async () => {
    const setup = await setUp([...["a", "b", "c", "d"].map((word) => exec(`echo ${word} >> log`)), "Done"]);
    const run = onTerminal(setup, ["run", "x"]);
    for (const answer of ["y\r", "\r", "a\r"]) await run.typeAfter("Allow?", answer);
    const { code, stdout } = await run.done;
    expect([code, setup.file("log")]).toEqual([0, "a\nc\nd\n"]);
    expect(stdout).toContain("command: echo b >> log");
  });

  it.each([
    ["l\r", 3],
    ["\x03", 130],
  ])("does not take what was typed ahead as an answer, and leaves on %j", async (keys, code) => {
    const setup = await setUp([{ ...exec("echo a >> log"), delayMs: 1000 }]);
    const run = onTerminal(setup, ["run", "x"]);
    run.child.stdin.write("y\r");
    await run.typeAfter("Allow?", keys);
    expect([(await run.done).code, setup.file("log")]).toEqual([code, undefined]);
  });

  it("chats: a paste is one message, and Ctrl-C stops only the run", async () => {
    const setup = await setUp([faults.stall("Thinking"), "Fine"]);
    const run = onTerminal(setup, ["chat"]);
    await run.typeAfter("> ", "line one\rline two\r");
    await run.typeAfter("Thinking", "\x03");
    await run.typeAfter("> ", "/resume\r");
    await run.typeAfter("completed", "");
    await run.typeAfter("> ", "\x04");
    expect((await run.done).code).toBe(0);
    expect(setup.provider.requests.map(({ messages }) => messages[0].text)).toEqual(
      Array(2).fill("line one\nline two"),
    );
  });
});
