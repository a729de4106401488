import type { WriteFault } from "../plan.ts";
import { formatCrash, type Outcome } from "../simulate.ts";
import { simulatedModel } from "./model.ts";
import { DAY_MS } from "./plan.ts";
import { User } from "./user.ts";
import { checkEffects, checkEnd } from "./verdict.ts";
import { Workers } from "./workers.ts";
import { type Variation, World } from "./world.ts";

/** Longer than any plan's sleeps together. */
const PATIENCE_MS = 60 * DAY_MS;

/** Drives a seed's stored runs until all have ended. `crash` replaces the seed's own faults. */
export async function simulateScheduler(seed: number, crash?: WriteFault, variation: Variation = {}): Promise<Outcome> {
  const world = new World(seed, crash ? { ...variation, plan: { ...variation.plan, faults: [crash] } } : variation);
  const provider = simulatedModel(world);
  const workers = new Workers(world, provider);
  const views = await Promise.race([
    new User(world, workers).finish().catch((error) => world.check(false, `the runner threw: ${error.stack}`)),
    world.sleep(PATIENCE_MS).then(() => world.check(false, "the runs never ended")),
    world.ranAway.then(() => world.check(false, "the runs ran away")),
  ]);
  world.end();
  workers.killAll();

  checkEffects(world);
  for (const { api, rejected } of provider.requests) {
    world.seen.add(api);
    world.check(!rejected || rejected.includes("overflows"), `${api} rejected a request: ${rejected}`);
  }
  if (views && world.problems.length === 0) checkEnd(world, views);
  const { problems, seen, writes } = world;
  const replay = `npm run simulate -- --scheduler --runs 1 --seed ${seed}${crash ? ` --crash ${formatCrash(crash)}` : ""} --trace`;
  return { problems, seen, writes, requests: provider.requests.length, replay };
}
