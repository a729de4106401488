// What `serve` and `worker` share: an agent that logs to stderr, and lives until it is told to stop.
import { once } from "node:events";
import type { Settings } from "../config/types.ts";
import type { Runner } from "../runner/runner.ts";
import { type AgentExtras, withAgent } from "./agent.ts";
import type { AgentFlags, PlaceFlags } from "./flags.ts";
import { interruptibly } from "./signals.ts";
import { withStore } from "./store.ts";

export interface Service extends Required<Pick<AgentExtras, "log">>, Pick<AgentExtras, "onEvent"> {
  /** Its log lines begin with this. */
  name: string;
  /** Gives the function that drains it. */
  start(runner: Runner): Promise<() => Promise<void>>;
}

export async function runService(
  flags: PlaceFlags & AgentFlags,
  settings: Settings,
  { name, start, ...extras }: Service,
): Promise<void> {
  const live = (runner: Runner): Promise<void> =>
    interruptibly(async (signal) => {
      const drain = await start(runner);
      if (!signal.aborted) await once(signal, "abort");
      extras.log("info", `${name}.draining`, { signal: signal.reason, drainMs: settings.gateway.drainMs });
      await drain();
    });
  await withStore(flags, (store) => withAgent(flags, settings, store, live, extras));
  extras.log("info", `${name}.stopped`);
}
