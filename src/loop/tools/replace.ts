import { race } from "../../core/clock.ts";
import type { Run } from "../run.ts";
import type { Toolbox } from "./toolbox.ts";

/** Only between steps, so that a reply's calls meet the tools that its request offered. */
export async function replaceTools(run: Run, renewal: Promise<Toolbox>): Promise<void> {
  const renewed = await race(renewal, run.clock, Infinity, run.signal);
  if (typeof renewed !== "object") return;
  run.fixedTokens += renewed.value.tokens - run.toolbox.tokens;
  run.toolbox = renewed.value;
}
