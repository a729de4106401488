// A run in another process, on the same keys and the same store, whose own content or options the providers refuse.
import { sleep } from "../../src/core/clock.ts";
import { createRunner, type RunOptions } from "../../src/index.ts";
import { faults, scriptedTransport, type Turn } from "../../src/testing/index.ts";
import { seededRandom } from "../../src/testing/virtual-clock.ts";
import type { Neighbour } from "./plan.ts";
import type { Providers } from "./providers.ts";
import type { World } from "./world.ts";

const refusal = (status: number, message: string): Turn => faults.http(status, { error: { message } });

const TROUBLES: Record<Neighbour["trouble"], { turn: Turn; options?: Partial<RunOptions> }> = {
  500: { turn: faults.serverError() },
  429: { turn: refusal(429, "Too many requests") },
  403: { turn: refusal(403, "Forbidden") },
  402: { turn: refusal(402, "This request requires more credits, or fewer max_tokens.") },
  stall: { turn: faults.stall() },
  moderation: { turn: refusal(403, "Your input was flagged for harassment. No credits were charged.") },
  temperature: { turn: refusal(400, "temperature must be between 0 and 1"), options: { sampling: { temperature: 5 } } },
  cap: { turn: refusal(400, "max_tokens must be at least 16"), options: { maxOutputTokens: 1 } },
  clash: {
    turn: refusal(400, "temperature and top_p cannot both be specified for this model."),
    options: { sampling: { temperature: 1, top_p: 1 } },
  },
};

/** Resolves once the neighbour has given up and closed. It has dice of its own, so it shifts none of the user's. */
export async function runNeighbour(world: World, { config }: Providers, { trouble, runs }: Neighbour): Promise<void> {
  const { turn, options } = TROUBLES[trouble];
  const clock = { ...world.clock, now: () => world.wallTime(), monotonic: world.clock.now, random: seededRandom(runs) };
  const transport = scriptedTransport({ clock, script: () => turn });
  const runner = await createRunner({ config, env: {}, clock, transport, store: world.disk });
  for (let run = 0; run < runs; run++) {
    const retries = { maxOutageMs: 2_000, parameterChanges: 2 };
    const { status, reason } = await runner.run({ prompt: "Poison.", retries, ...options });
    world.log("neighbour", () => [status, reason]);
    await sleep(clock, 500);
  }
  await runner.close();
  world.seen.add(`neighbour with ${trouble}`);
}
