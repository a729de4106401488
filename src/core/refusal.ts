import { KeelsonError } from "./errors.ts";

export type RefusalKind = "not_found" | "forbidden" | "conflict" | "queue_full" | "draining";

/** A well-formed request that cannot be met as things stand. */
export class Refusal extends KeelsonError {
  readonly kind: RefusalKind;

  constructor(kind: RefusalKind, message: string) {
    super("usage", message);
    this.kind = kind;
  }
}
