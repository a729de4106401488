import { chooseRoute, type Lessons, type ModelHealth, type Streak } from "@keelson/policy";
import { estimatePrompt } from "../../context/tokens.ts";
import { type Facts, knownFacts, withKnownLessons } from "../../providers/catalogue/facts.ts";
import { askForWindow } from "../../providers/catalogue/local-window.ts";
import { loadRow } from "../../providers/catalogue/table.ts";
import type { Model } from "../../providers/types.ts";
import type { Run } from "../run.ts";
import type { Key } from "./models.ts";

/** For a model that neither the config nor the catalogue knows, until an overflow teaches better. */
const ASSUMED_WINDOW = 128_000;

/** Where the next attempt goes. */
export interface Target {
  model: Model;
  key: Key;
  facts: Facts;
  lessons: Lessons;
  contextWindow: number;
  promptTokens: number;
  /** What is left of a wait that the provider asked of some run. */
  waitMs: number;
}

function promptTokensOf({ session: { state }, fixedTokens }: Run): number {
  return estimatePrompt(state.messages, state.anchor, fixedTokens);
}

export async function chooseTarget(
  run: Run,
  chain: readonly Model[] = run.chain,
  streak: Streak = run.session.state.run.counters.streak,
  promptTokens: number = promptTokensOf(run),
): Promise<Target> {
  const { state } = run.session;
  await run.health.refresh();
  for (const model of chain) await loadRow(model);
  const earlierKeys = state.run.request.client?.conversation?.keys;
  const route = chooseRoute({
    models: healthOf(run, chain),
    current: state.run.model ?? chain[0]?.ref ?? "",
    sessionKeys: earlierKeys ? { ...earlierKeys, ...state.keys } : state.keys,
    avoid: state.run.counters.avoid,
    streak,
    promptTokens,
    budgets: run.retries,
    now: run.clock.now(),
    random: run.clock.random(),
  });
  const model = chain.find(({ ref }) => ref === route.model);
  const key = model && run.models.keysOf(model.provider, run.tenant).find(({ id }) => id === route.key);
  if (!model || !key) throw new Error(`The route to ${route.model} is not in the chain.`);
  await askForWindow(model, run.transport, state.run.steps > 0);
  const lessons = withKnownLessons(model, run.health.lessonsOf(model));
  return {
    model,
    key,
    facts: knownFacts(model),
    lessons,
    contextWindow: windowOf(run, model),
    promptTokens,
    waitMs: route.waitMs,
  };
}

export function healthOf(run: Run, chain: readonly Model[]): ModelHealth[] {
  return chain.map((model) => {
    const health = run.health.of(model, run.models.keysOf(model.provider, run.tenant));
    health.contextWindow = knownWindowOf(run, model);
    return health;
  });
}

export function windowOf(run: Run, model: Model): number {
  return knownWindowOf(run, model) ?? ASSUMED_WINDOW;
}

/** The smallest of what was declared, what was learnt and what was guessed. */
function knownWindowOf(run: Run, model: Model): number | undefined {
  const window = Math.min(
    knownFacts(model).contextWindow ?? Infinity,
    run.health.lessonsOf(model).contextWindow ?? Infinity,
    run.session.state.run.guessedWindows[model.ref] ?? Infinity,
  );
  return window === Infinity ? undefined : window;
}
