// One idempotency key is one job: the key makes its id, and the job remembers the request.
import { createHash, createHmac } from "node:crypto";
import { canonicalJson } from "../../core/json.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Job } from "../../store/inbox.ts";

export function hashOf(value: unknown): string {
  return createHash("sha256").update(canonicalJson(value)).digest("hex");
}

/** Each tenant has its own keys. */
export function runIdFor(idempotencyKey: string, tenant: string | undefined): string {
  const hash = tenant === undefined ? createHash("sha256") : createHmac("sha256", tenant);
  return hash.update(idempotencyKey).digest("hex").slice(0, 32);
}

export function checkSameRequest(earlier: Job | undefined, bodyHash: string | undefined): void {
  if (!earlier || earlier.bodyHash === bodyHash) return;
  throw new Refusal("conflict", "This Idempotency-Key was used for another request. Use a new key for a new run.");
}
