import { expect, it } from "vitest";
import { exec, setUp } from "./harness.ts";

it("names the command that a rule refused", async () => {
  const { keelson } = await setUp([exec("git push origin"), "Done"]);
  const { stderr } = await keelson(["run", "--forbid", "exec(git push*)", "x"]);
  expect(stderr).toContain("✗ exec git push origin · Not run");
});

it("tells the person what the model did, and not what the model is told", async () => {
  const leak = '<tool_call>{"name":"read","arguments":{"path":"a"}}</tool_call>';
  const { keelson } = await setUp([leak, "Now I will write the file:", "Done"]);
  const { stderr } = await keelson(["run", "x"]);
  expect(stderr).toMatch(/↻ leaked_call.*wrote a tool call as text.*\n↻ announced_action.*The model said what it/);
});

it("names the rule or the file that it cannot use", async () => {
  const { keelson } = await setUp([]);
  expect((await keelson(["run", "--allow", "read", "--allow", "Bash(ls)", "x"])).stderr).toContain('"Bash(ls)"');
  expect((await keelson(["run", "--file", ".", "x"])).stderr).toContain("it is a folder");
});

it("warns of a rule that fits no tool", async () => {
  const { keelson } = await setUp(["Done"]);
  const { stderr } = await keelson(["run", "--forbid", "exce", "--forbid", "write", "--forbid", "s__get", "x"]);
  expect(stderr.match(/The rule.*/g)).toEqual([expect.stringMatching(/"exce" fits no tool.*"exec"/)]);
});
