// What a seed decides before its run starts: the job, the providers, and what will go wrong.
import type { Limits } from "../../src/core/run.ts";
import type { Api } from "../../src/providers/types.ts";
import type { Dice } from "./dice.ts";

export interface Task {
  /** `<job>#<number>`. A task that is delegated has a job of its own. */
  id: string;
  tool: "send" | "pay" | "look" | "delegate";
  durationMs: number;
  behaviour: "works" | "throws" | "floods" | "deaf";
  /** What the user says when asked for approval. */
  approved: boolean;
}

export interface ProviderPlan {
  name: string;
  api: Api;
  contextWindow: number;
  hideWindow: boolean;
  keys: { value: string; state: "good" | "revoked" | "unpaid" | "limited" }[];
  state: "up" | "down" | "gone";
}

/** `before` and `after` the write is durable; `torn` keeps only its first `keep` entries. */
export interface WriteFault {
  /** Counted over all sessions and processes, from 1. */
  write: number;
  kind: "crash" | "error";
  when: "before" | "after" | "torn";
  keep?: number;
}

/** Happens `afterMs` after the start of the `count`th request or journal write. */
export interface Intervention {
  kind: "steer" | "abort" | "shutdown" | "crash";
  on: "request" | "write";
  count: number;
  afterMs: number;
}

/** The store takes no write for `ms`, from the start of this one. */
export interface Outage {
  write: number;
  ms: number;
}

/** The wall clock is set by `byMs`, `afterMs` after the start of the `count`th request. */
export interface ClockJump {
  count: number;
  afterMs: number;
  byMs: number;
}

/** What a new release of the tools changes: `send` is now safe to replay, `look` no longer, or calls are refused. */
export type Deploy = "none" | "safer" | "less safe" | "new schema" | "broken guard";

const TROUBLES = ["500", "429", "403", "402", "stall", "moderation", "temperature", "cap", "clash"] as const;

export interface Neighbour {
  trouble: (typeof TROUBLES)[number];
  /** How often it sends its prompt, each time in a new session. */
  runs: number;
  /** How long before the user it starts. */
  leadMs: number;
}

export interface Plan {
  /** By name. `main` is the user's. */
  jobs: Record<string, Task[]>;
  providers: ProviderPlan[];
  /** Only a storm may go beyond the retry budgets. */
  weather: "calm" | "rough" | "storm";
  sloppyModel: boolean;
  /** The size of the conversation that came before the job. */
  historyTokens: number;
  limits: Partial<Limits>;
  approvals: "inline" | "pause";
  approvalMs: number | null;
  memory: boolean;
  writeMs: number;
  brokenHealthStore: boolean;
  /** After a crash, the user sends a new message rather than resuming. */
  startsAnew: boolean;
  writeFaults: WriteFault[];
  interventions: Intervention[];
  outages: Outage[];
  clockJumps: ClockJump[];
  /** What each restart after a disturbance brings, in turn. */
  deploys: Deploy[];
  neighbour?: Neighbour;
}

const APIS: Api[] = ["openai-chat", "openai-responses", "anthropic", "gemini"];

const DEPLOYS: Deploy[] = ["none", "safer", "safer", "less safe", "new schema", "broken guard"];

export const jobOf = (delegated: string): string => delegated.replace("#", "_");

export function drawPlan(dice: Dice): Plan {
  const plan: Plan = {
    jobs: drawJobs(dice, "main", 0),
    providers: drawProviders(dice),
    weather: dice.pick(["calm", "rough", "rough", "rough", "storm"]),
    sloppyModel: dice.chance(0.4),
    historyTokens: dice.chance(0.35) ? dice.between(2_400, 4_200) : 0,
    limits: dice.chance(0.25) ? drawLimits(dice) : {},
    approvals: dice.pick(["inline", "pause", "pause"]),
    approvalMs: dice.chance(0.2) ? 60_000 : null,
    memory: dice.chance(0.15),
    writeMs: dice.pick([0, 2, 2, 40]),
    brokenHealthStore: dice.chance(0.1),
    startsAnew: dice.chance(0.15),
    writeFaults: dice.several(0, 2, () => ({
      write: dice.between(1, 16),
      kind: dice.pick(["crash", "crash", "error"]),
      when: dice.pick(["before", "after", "torn"]),
      keep: dice.between(1, 3),
    })),
    interventions: dice.several(0, 3, () => ({
      kind: dice.pick(["steer", "steer", "abort", "abort", "shutdown", "crash"]),
      on: dice.pick(["request", "write"]),
      count: dice.between(1, 10),
      afterMs: dice.pick([0, 0, 1, 3, 50, 400, 3_000]),
    })),
    outages: dice.chance(0.2)
      ? dice.several(1, 2, () => ({ write: dice.between(1, 12), ms: dice.pick([30, 700, 20_000]) }))
      : [],
    clockJumps: dice.chance(0.2) ? dice.several(1, 2, () => drawJump(dice)) : [],
    deploys: dice.chance(0.3) ? dice.several(1, 2, () => dice.pick(DEPLOYS)) : [],
  };
  return dice.chance(0.06) ? withNeighbour(plan, dice) : plan;
}

function drawJump(dice: Dice): ClockJump {
  return { count: dice.between(1, 6), afterMs: dice.pick([0, 50, 900]), byMs: dice.pick([-1, 1]) * 3_600_000 };
}

/** A provider that also fails the user is really failing, and then a neighbour's failures rightly count. */
function withNeighbour(plan: Plan, dice: Dice): Plan {
  const providers = plan.providers.map(
    (provider): ProviderPlan => ({
      ...provider,
      state: "up",
      keys: provider.keys.map(({ value }) => ({ value, state: "good" })),
    }),
  );
  const neighbour = { trouble: dice.pick(TROUBLES), runs: dice.between(1, 2), leadMs: dice.pick([0, 1_500, 25_000]) };
  return { ...plan, providers, weather: "calm", neighbour };
}

function drawJobs(dice: Dice, name: string, depth: number): Plan["jobs"] {
  const tasks = dice.several(1, depth === 0 ? 5 : 2, (index): Task => {
    const delegates = depth < 2 && dice.chance(0.1);
    return {
      id: `${name}#${index + 1}`,
      tool: delegates ? "delegate" : dice.pick(["send", "send", "send", "pay", "look"]),
      durationMs: dice.pick([0, 10, 200, 2_000]),
      behaviour: dice.chance(0.04) ? "deaf" : dice.pick(["works", "works", "works", "floods", "floods", "throws"]),
      approved: dice.chance(0.75),
    };
  });
  const children = tasks
    .filter(({ tool }) => tool === "delegate")
    .map(({ id }) => drawJobs(dice, jobOf(id), depth + 1));
  return Object.assign({ [name]: tasks }, ...children);
}

function drawProviders(dice: Dice): ProviderPlan[] {
  const providers = dice.several(
    1,
    3,
    (index): ProviderPlan => ({
      name: `p${index}`,
      api: dice.pick(APIS),
      contextWindow: dice.pick([4_000, 4_000, 5_000, 100_000]),
      hideWindow: dice.chance(0.4),
      keys: dice.several(1, 3, (position) => ({
        value: `secret-key-${index}-${position}`,
        state: dice.chance(0.8) ? "good" : dice.pick(["revoked", "unpaid", "limited"]),
      })),
      state: dice.chance(0.8) ? "up" : dice.pick(["down", "gone"]),
    }),
  );
  // The job can always be done somewhere.
  const survivor = dice.pick(providers);
  survivor.state = "up";
  dice.pick(survivor.keys).state = "good";
  return providers;
}

function drawLimits(dice: Dice): Plan["limits"] {
  return dice.pick([
    { maxSteps: dice.between(1, 5) },
    { maxTokens: dice.between(200, 4_000) },
    { maxCostUsd: dice.between(200, 4_000) / 1e6 },
    { maxDurationMs: dice.pick([100, 2_500, 20_000]) },
  ]);
}
