import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { setUp } from "./harness.ts";

const done = { text: "Done.", usage: { input: 10, output: 100 } };
const priced = { cost: { input: 0, output: 100 } };

test("a cost that leaves out a model with no price is marked", async () => {
  const { keelson, provider, json } = await setUp(() => done, priced);
  const input = `"A."\n${JSON.stringify({ prompt: "B.", model: `${provider.model}-other` })}`;
  expect((await keelson(["batch", "-"], { input })).stderr).toContain("220 tokens · ≥ $0.0100");
  const { stdout } = await keelson(["usage"]);
  expect(stdout).toMatch(/-other .* 100 +no price\n/);
  expect(stdout).toMatch(/total .* ≥ \$0\.0100/);
  expect((await json(["usage"])).usage.unpricedTokens).toBe(110);
});

test("so is that of a batch whose one job fell back on such a model", async () => {
  const script = ({ model }) => (model.endsWith("-other") ? done : faults.cut({ text: "Half of it" }));
  const { keelson, provider, cwd } = await setUp(script, priced);
  const config = { ...provider.config, fallbacks: [`${provider.model}-other`], retries: { backoffMs: 1 } };
  writeFileSync(join(cwd, "two.json"), JSON.stringify(config));
  const { code, stderr } = await keelson(["batch", "-", "--config", "two.json"], { input: '"A."' });
  expect([code, stderr]).toEqual([0, expect.stringContaining("≥ $")]);
});
