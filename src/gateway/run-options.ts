// What a request may ask of a run: it can choose among what the operator set up, and tighten limits, but no more.

import { runRequest } from "../config/run-shape.ts";
import type * as is from "../config/shape.ts";
import type { Settings } from "../config/types.ts";
import { Refusal } from "../core/refusal.ts";
import type { RunRequest } from "../core/run.ts";
import type { QueueLimit } from "../runner/stored-types.ts";
import { badRequest } from "./errors.ts";
import type { Services } from "./route.ts";

const { cwd: _operatorsOnly, inheritTools: _libraryOnly, ...allowed } = runRequest.fields ?? {};
export const RUN_FIELDS: Readonly<Record<string, is.Shape>> = allowed;

export function runFields(...names: (keyof RunRequest)[]): Record<string, is.Shape> {
  return Object.fromEntries(Object.entries(RUN_FIELDS).filter(([name]) => names.some((wanted) => wanted === name)));
}

/** Where `null` is not "no limit" but a default that depends on the model or the keys: the least that it can be. */
const AUTOMATIC: Record<string, number> = { idleMs: 120_000, maxAttempts: 32 };

export function checkWithinSettings(request: RunRequest, settings: Settings): void {
  for (const section of ["limits", "retries", "timeouts"] as const) {
    const configured: Record<string, number | null> = { ...settings[section] };
    for (const [name, asked] of Object.entries<number | null>(request[section] ?? {})) {
      const most = configured[name] ?? AUTOMATIC[name] ?? Number.POSITIVE_INFINITY;
      if (asked === configured[name] || (asked ?? Number.POSITIVE_INFINITY) <= most) continue;
      throw badRequest(
        `${section}.${name} must be at most ${most}: a request can lower the config's limits, not raise them.`,
      );
    }
  }
  if (request.lane !== undefined && !Object.hasOwn(settings.lanes, request.lane)) {
    throw badRequest(`lane must be one of the config's: ${Object.keys(settings.lanes).join(", ")}.`);
  }
  if (request.model !== undefined && !isServed(request.model, settings)) {
    throw badRequest(
      `model must be "provider/model", with one of these providers: ${providersOf(settings).join(", ")}.`,
    );
  }
}

/** The chain first, then the other models that the config describes. */
export function modelsOf({ model, fallbacks, providers }: Settings): string[] {
  const described = Object.entries(providers).flatMap(([name, { models = {} }]) =>
    Object.keys(models).map((id) => `${name}/${id}`),
  );
  return [...new Set([...(model ? [model] : []), ...fallbacks, ...described])];
}

function providersOf(settings: Settings): string[] {
  const inChain = modelsOf(settings).map((model) => model.slice(0, model.indexOf("/")));
  return [...new Set([...inChain, ...Object.keys(settings.providers)])];
}

export function isServed(model: string, settings: Settings): boolean {
  return providersOf(settings).some((name) => model.startsWith(`${name}/`) && model.length > name.length + 1);
}

/** Refuses new work while the gateway stops, and gives the limit that such work must keep to. */
export function admission({ runner, isDraining }: Pick<Services, "runner" | "isDraining">): QueueLimit {
  if (isDraining()) throw new Refusal("draining", "The gateway is shutting down. Send the request again shortly.");
  return { maxQueued: runner.settings.gateway.maxQueuedRuns };
}
