// What a paused run waits for, and what ends a wait.

/** `external` is a call to a tool that the application runs. */
export type WaitKind = "approval" | "external" | "timer" | "signal";

export interface Wait {
  /** A child agent's call is `PARENT_CALL/CHILD_CALL`. */
  callId: string;
  kind: WaitKind;
  /** Of the tool, the sleep or the signal. */
  name: string;
  /** When it ends by itself, in epoch milliseconds. */
  until?: number;
  /** What the tool gave `waitFor` to show to whoever is to send the signal. */
  details?: unknown;
}

export interface ApprovalDecision {
  approved: boolean;
  /** Replaces the model's arguments. */
  args?: unknown;
  /** Shown to the model. */
  reason?: string;
  /** Who decided. */
  by?: string;
}

/** `true` is short for `{ approved: true }`. */
export type Approval = boolean | ApprovalDecision;

/** A decision as it is stored, with the time at which it was made. */
export type DatedDecision = ApprovalDecision & { at?: number };

export interface Signal {
  id: string;
  name: string;
  payload: unknown;
  at: number;
}

/** What has come for a run's waits. Decisions and results are by call id. */
export interface Answers {
  approvals?: Readonly<Record<string, boolean | DatedDecision>>;
  results?: Readonly<Record<string, string>>;
}
