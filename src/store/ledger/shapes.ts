import { isObject } from "../../core/json.ts";
import type { Usage } from "../../core/usage.ts";
import type { BilledCall } from "./types.ts";

export function isSettlement(value: unknown): value is { id: string; usage: Usage } {
  if (!isObject(value) || typeof value.id !== "string" || !isObject(value.usage)) return false;
  const { input, output, cacheRead, cacheWrite, costUsd = 0 } = value.usage;
  return [input, output, cacheRead, cacheWrite, costUsd].every(Number.isFinite);
}

export function isBilledCall(value: unknown): value is BilledCall {
  if (!isSettlement(value)) return false;
  const { at, ref, model, tenant = "", agent = "" } = value as Record<string, unknown>;
  const isTime = typeof at === "number" && !Number.isNaN(new Date(at).getTime());
  return isTime && [ref, model, tenant, agent].every((text) => typeof text === "string");
}
