import { runNeighbour } from "./neighbour.ts";
import type { WriteFault } from "./plan.ts";
import { simulatedProviders } from "./providers.ts";
import { User } from "./user.ts";
import { checkCompletion, checkEffects, checkRequests } from "./verdict.ts";
import { type Variation, World } from "./world.ts";

/** Longer than any job with all of its restarts. */
const PATIENCE_MS = 48 * 3_600_000;
const MOST_REQUESTS_OR_WRITES = 1_000;

export interface Outcome {
  /** Empty when every promise was kept. */
  problems: string[];
  seen: ReadonlySet<string>;
  /** The number of entries in each journal write. */
  writes: number[];
  requests: number;
  /** What the user's runs sent and ended with. Kept only for a plan with a neighbour. */
  conduct?: string;
  /** The command that runs this again and prints what happens. */
  replay: string;
}

/** Drives one job from a seed until it is done. `crash` replaces the seed's own store faults. */
export async function simulate(seed: number, crash?: WriteFault, variation: Variation = {}): Promise<Outcome> {
  const outcome = await play(seed, crash, variation);
  if (outcome.conduct === undefined) return outcome;
  const alone = await play(seed, crash, { ...variation, alone: true });
  if (alone.conduct !== outcome.conduct) outcome.problems.push("a neighbour changed a run's requests or its result");
  return outcome;
}

async function play(seed: number, crash: WriteFault | undefined, variation: Variation): Promise<Outcome> {
  const world = new World(
    seed,
    crash ? { ...variation, plan: { ...variation.plan, writeFaults: [crash] } } : variation,
  );
  const providers = simulatedProviders(world);
  const { neighbour } = world.plan;
  const neighbourDone = neighbour && !variation.alone && runNeighbour(world, providers, neighbour);
  const user = new User(world, providers);
  const result = await new Promise<Awaited<ReturnType<User["finishJob"]>>>((resolve) => {
    const fail = (problem: string): void => {
      world.check(false, problem);
      user.giveUp();
      cancel();
      resolve(undefined);
    };
    const cancel = world.clock.after(PATIENCE_MS, () => fail("the run never ended"));
    world.watch((_, count) => {
      if (count > MOST_REQUESTS_OR_WRITES) fail("the run ran away");
    });
    user
      .finishJob()
      .then(resolve, (error) => fail(`the runner threw: ${error.stack}`))
      .finally(cancel);
  });
  user.giveUp();
  await neighbourDone;

  const requests = providers.requests();
  checkEffects(world);
  checkRequests(world, requests);
  if (result) checkCompletion(world, result, requests);
  const replay = `npm run simulate -- --runs 1 --seed ${seed}${crash ? ` --crash ${formatCrash(crash)}` : ""} --trace`;
  const conduct = neighbour && JSON.stringify([result, requests.map(({ url, key, body }) => [url, key, body])]);
  return {
    conduct,
    problems: world.problems,
    seen: world.seen,
    writes: world.writes,
    requests: requests.length,
    replay,
  };
}

/** The seed's job once for each way of crashing in each of its writes. */
export function crashAtEveryWrite(seed: number, variation: Variation = {}): AsyncGenerator<Outcome> {
  return withEveryCrash((crash) => simulate(seed, crash, variation));
}

export async function* withEveryCrash(play: (crash: WriteFault) => Promise<Outcome>): AsyncGenerator<Outcome> {
  const { writes } = await play(parseCrash("0:before"));
  for (const [index, entries] of writes.entries()) {
    for (let keep = 0; keep <= entries; keep++) {
      const when = keep === 0 ? "before" : keep === entries ? "after" : "torn";
      yield await play({ write: index + 1, kind: "crash", when, keep });
    }
  }
}

export function formatCrash({ write, when, keep }: WriteFault): string {
  return `${write}:${when === "torn" ? keep : when}`;
}

/** `WRITE:before`, `WRITE:after`, or `WRITE:N` for a torn write that keeps N entries. */
export function parseCrash(text: string): WriteFault {
  const [, write, when] = /^(\d+):(before|after|\d+)$/.exec(text) ?? [];
  if (!when) throw new Error(`--crash takes WRITE:before, WRITE:after or WRITE:ENTRIES, not "${text}".`);
  const crash = { write: Number(write), kind: "crash" } as const;
  return when === "before" || when === "after" ? { ...crash, when } : { ...crash, when: "torn", keep: Number(when) };
}

export function describeFailure({ problems, replay }: Outcome): string {
  return `${problems.join("; ")}\n  Replay: ${replay}`;
}
