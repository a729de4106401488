import type { SubmitOptions } from "../runner/stored-types.ts";
import { may } from "./access.ts";
import { badRequest } from "./errors.ts";
import type { Call } from "./route.ts";

const LONGEST_KEY = 255;

export const KEY_HEADER = {
  "Idempotency-Key": "The same key and body give the same run. The same key and another body give 409.",
};

export function keyOf({ header }: Call): string | undefined {
  const key = header("idempotency-key");
  if (key && key.length > LONGEST_KEY) throw badRequest(`Idempotency-Key must be at most ${LONGEST_KEY} characters.`);
  return key;
}

/** A repeat must have the same `request`, and come from the same caller: it is not handed someone else's run. */
export function idempotencyOf(call: Call, request: unknown): Pick<SubmitOptions, "idempotencyKey" | "idempotencyBody"> {
  const { caller } = call;
  return { idempotencyKey: keyOf(call), idempotencyBody: may(caller, "admin") ? request : [request, caller.name] };
}
