// The simulated providers: strict, scripted, and as unreliable as the plan says.
import type { Config } from "../../src/config/types.ts";
import type { Transport } from "../../src/providers/types.ts";
import { faults, type ScriptedRequest, scriptedTransport, type Turn } from "../../src/testing/index.ts";
import type { Dice } from "./dice.ts";
import { checkWithinLimits } from "./limits.ts";
import { brokenReply, FALSE_ANSWERS, forbiddenCall, isSideRequest, nextReply, positionOf, summaryOf } from "./model.ts";
import type { ProviderPlan } from "./plan.ts";
import type { World } from "./world.ts";

export const IDLE_MS = 20_000;
export const TOOL_MS = 10_000;
export const GRACE_MS = 5_000;

const doomed = { reasoning: "Hmm.", text: "Taken back.", calls: [forbiddenCall] };

/** `most` is how many of the kind one step may meet while still within the default retry budgets. */
const PASSING_FAULTS: { kind: string; most: number; draw(dice: Dice, key: string): Turn }[] = [
  {
    kind: "rate limit",
    most: 3,
    draw: (dice) => faults.rateLimit(dice.pick([{}, { retryAfterMs: 800 }, { retryAfterMs: 15_000 }])),
  },
  {
    kind: "outage",
    most: 4,
    draw: (dice, key) =>
      dice.pick([
        faults.overloaded(),
        faults.serverError(),
        faults.reset(),
        faults.http(502, `<html>Bad gateway for ${key}</html>`),
      ]),
  },
  {
    kind: "broken stream",
    most: 2,
    draw: (dice) => dice.pick([faults.cut(doomed), faults.streamError(doomed), faults.cut({})]),
  },
  {
    kind: "stall",
    most: 2,
    draw: (dice) => dice.pick([faults.stall(), faults.stall(doomed), faults.keepAlives({ gapMs: 6_000 })]),
  },
  { kind: "empty reply", most: 1, draw: (dice) => dice.pick([{}, { text: " \n" }, { reasoning: "Only a thought." }]) },
  { kind: "broken call", most: 1, draw: brokenReply },
  ...Object.entries(FALSE_ANSWERS).map(([kind, replies]) => ({
    kind,
    most: 1,
    draw: (dice: Dice) => dice.pick<Turn>(replies),
  })),
];

const STORM_FAULTS: Turn[] = [
  faults.auth(),
  faults.billing(),
  faults.modelNotFound(),
  faults.badRequest(),
  faults.contentPolicy(),
  faults.overflow(),
  faults.rateLimit({ retryAfterMs: 600_000 }),
  faults.http(200, ""),
  { ...doomed, finish: "refusal" },
];

const KEY_FAULTS = {
  revoked: faults.auth(),
  unpaid: faults.billing(),
  limited: faults.rateLimit({ retryAfterMs: 3_600_000 }),
};
const PROVIDER_FAULTS = { down: faults.overloaded(), gone: faults.modelNotFound() };

export interface Providers {
  config: Config;
  transport: Transport;
  requests(): ScriptedRequest[];
}

export function simulatedProviders(world: World): Providers {
  const { plan, clock } = world;
  const dice = world.dice.split();
  /** By place in the job and kind of fault. */
  const faultsSent = new Map<string, number>();
  /** By key, the end of a wait that was asked for. */
  const notBefore = new Map<string, number>();

  function passingFault(place: string, key: string, halfAnswered = false): Turn | undefined {
    if (world.weather === "calm" || !dice.chance(world.weather === "storm" ? 0.7 : 0.3)) return undefined;
    if (world.weather === "storm" && dice.chance(0.25)) return dice.pick(STORM_FAULTS);
    const { kind, most, draw } = dice.pick(PASSING_FAULTS);
    // A call would end the answer that was begun, and this model would still send only its second half.
    if (halfAnswered && (draw === brokenReply || kind === "announced_action" || kind === "leaked_call"))
      return undefined;
    const count = (faultsSent.get(place + kind) ?? 0) + 1;
    faultsSent.set(place + kind, count);
    return count <= most || world.weather === "storm" ? draw(dice, key) : undefined;
  }

  function turnFor(provider: ProviderPlan, request: ScriptedRequest): Turn {
    const { key = "" } = request;
    const keyState = provider.keys.find(({ value }) => value === key)?.state ?? "good";
    if (keyState !== "good") return KEY_FAULTS[keyState];
    if (provider.state !== "up") return PROVIDER_FAULTS[provider.state];
    if (isSideRequest(request)) return passingFault("aside", key) ?? summaryOf(request);
    const position = positionOf(request);
    world.check(position.job in plan.jobs, "a request has lost the user's prompt");
    return (
      passingFault(`${position.job} ${position.called}`, key, position.halfAnswered) ?? {
        ...nextReply(plan, position, provider.api, dice),
        delayMs: dice.pick([0, 100, 1_000]),
      }
    );
  }

  const served = plan.providers.map((provider) =>
    scriptedTransport({
      ...provider,
      keys: provider.keys.map(({ value }) => value),
      cost: { input: 1, output: 2 },
      clock,
      script(request) {
        const turn = turnFor(provider, request);
        world.log("request", () => [
          request.key,
          `${request.tokens} tokens`,
          request.messages.at(-1)?.text.slice(0, 60),
          turn,
        ]);
        checkWithinLimits(world);
        world.checkStoreIsUp("a request");
        world.check(request.key, "a request has no key");
        if (!isSideRequest(request)) heedsWait(request.key ?? "", turn);
        world.announce("request");
        return turn;
      },
    }),
  );

  /** A wait is only known for sure to a run that is alone and undisturbed. */
  function heedsWait(key: string, turn: Turn): void {
    // Without the health store, the next process cannot learn of it.
    if (plan.brokenHealthStore) return;
    // It is stored by the wall clock.
    if (plan.clockJumps.length > 0) return;
    const isAlone = !world.disturbed && Object.keys(plan.jobs).length === 1 && plan.weather !== "storm";
    world.check(!isAlone || clock.now() >= (notBefore.get(key) ?? 0), "a key was used before its stated wait was over");
    if (typeof turn === "object" && "retryAfterMs" in turn) notBefore.set(key, clock.now() + (turn.retryAfterMs ?? 0));
  }

  const [model, ...fallbacks] = served.map((provider) => provider.model);
  return {
    config: {
      model,
      fallbacks,
      providers: Object.assign({}, ...served.map(({ config }) => config.providers)),
      timeouts: { idleMs: IDLE_MS, toolMs: TOOL_MS, graceMs: GRACE_MS, approvalMs: plan.approvalMs, storeMs: null },
      memory: { enabled: plan.memory },
    },
    transport(request, receiver) {
      const credentials = Object.values(request.headers).join();
      const index = plan.providers.findIndex(({ keys }) => keys.some(({ value }) => credentials.includes(value)));
      return served[index]?.(request, receiver) ?? Promise.reject(new Error("The request holds no known key."));
    },
    requests: () => served.flatMap(({ requests }) => requests),
  };
}
