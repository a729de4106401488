import { expect, test } from "vitest";
import { stage } from "../loop/stage.ts";

const prompt = "word ".repeat(1_000);
const never = () => new Promise(() => {});
const config = { budgets: [{ name: "all", maxTokens: 1e9 }] };

/** The input that the session's timeline, the bill and the budget each hold. */
async function inputs({ runner }) {
  const [{ summary }, bill, { budgets }] = [
    await runner.sessions.overview("s"),
    await runner.usage(),
    await runner.limits(),
  ];
  return [summary.usage.input, bill.input, budgets[0].spent.tokens - bill.output];
}

test.each([
  ["an idle timeout", () => ({ timeouts: { idleMs: 1_000 } })],
  ["the deadline", () => ({ limits: { maxDurationMs: 1_000 } })],
  [
    "an abort",
    ({ clock }) => {
      const controller = new AbortController();
      clock.after(1_000, () => controller.abort());
      return { signal: controller.signal };
    },
  ],
])("a call that %s cuts before its first token is charged its input", async (_, optionsFor) => {
  const script = ({ index }) => ({ text: "Done.", usage: { input: 1, output: 1 }, delayMs: index === 0 ? 60_000 : 0 });
  const scene = await stage({ script, config });
  const { usage } = await scene.run({ prompt, ...optionsFor(scene) });
  expect(usage.input).toBeGreaterThan(1_000);
  expect(await inputs(scene)).toEqual([usage.input, usage.input, usage.input]);
});

test("a call that is cut while it waits for its key costs nothing", async () => {
  const scene = await stage({ script: () => "Done.", keys: [never], config });
  await scene.run({ prompt, limits: { maxDurationMs: 1_000 } });
  expect(await inputs(scene)).toEqual([0, 0, 0]);
});
