import type { Settings } from "../../config/types.ts";
import { onDemand } from "../../core/on-demand.ts";

export const loadTelemetry = onDemand(() => import("./telemetry.ts"));

/** Where every copy of the API keeps what an SDK has registered. Looking there costs no import. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");

export function tracingIsOn({ telemetry }: Settings): boolean {
  return telemetry.enabled && (globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace !== undefined;
}
