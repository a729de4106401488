// One idempotency key is one job: the key makes its id, and the job remembers the request.
import { createHash, randomUUID } from "node:crypto";
import { canonicalJson } from "../core/json.ts";
import type { Job } from "../store/inbox.ts";
import { Refusal } from "./refusal.ts";

const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

export function hashOf(value: unknown): string {
  return sha256(canonicalJson(value));
}

export function newRunId(idempotencyKey?: string): string {
  return idempotencyKey === undefined ? randomUUID() : sha256(idempotencyKey).slice(0, 32);
}

export function checkSameRequest(earlier: Job | undefined, bodyHash: string | undefined): void {
  if (!earlier || earlier.bodyHash === bodyHash) return;
  throw new Refusal("conflict", "This Idempotency-Key was used for another request. Use a new key for a new run.");
}
