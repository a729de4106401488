import type { JsonObject } from "../../core/json.ts";
import type { ModelRequest } from "../types.ts";
import { isDropped } from "./parameters.ts";

/** What this model needs to go on from its own pause. Any other model is asked to continue in words. */
export function resumeOf(request: ModelRequest): JsonObject | undefined {
  const last = request.messages.at(-1);
  if (last?.role !== "assistant" || !last.resume || last.origin !== request.origin || request.portable)
    return undefined;
  return Object.keys(last.resume).some((field) => isDropped(request, field)) ? undefined : last.resume;
}
