import type { RetryBudgets } from "@keelson/policy";
import type { Settings } from "../config/types.ts";
import type { Clock } from "../core/clock.ts";
import type { EventBody } from "../core/events.ts";
import type { Permissions } from "../core/permissions.ts";
import type { Limits, PendingCall, RunResult, Timeouts } from "../core/run.ts";
import type { Answers, Signal } from "../core/waits.ts";
import type { HookDispatch } from "../hooks/dispatch.ts";
import type { Model, Transport } from "../providers/types.ts";
import type { WaitRecord } from "../store/entries.ts";
import type { Bill } from "../store/ledger/types.ts";
import type { NoteStore } from "../store/types.ts";
import type { CompiledSchema } from "../tools/types.ts";
import type { Limiter } from "./admission/limiter.ts";
import type { Models } from "./model/models.ts";
import type { HealthBook } from "./recovery/health.ts";
import type { RunHealth } from "./recovery/run-health.ts";
import type { Session } from "./state/session.ts";
import type { Batch, CallWait } from "./state/state.ts";
import type { Tenant } from "./tenant.ts";
import type { Toolbox } from "./tools/toolbox.ts";

/** What all the runs of a runner share. */
export interface Services {
  settings: Settings;
  clock: Clock;
  transport: Transport;
  models: Models;
  health: HealthBook;
  notes: NoteStore;
  bill: Bill;
  limiter: Limiter;
}

/** The surroundings of one run. What it has done so far is in `session.state`. */
export interface Run extends Omit<Services, "health"> {
  health: RunHealth;
  id: string;
  session: Session;
  /** Primary first. */
  chain: readonly Model[];
  system: string | undefined;
  /** An estimate of the system prompt and the tools. */
  fixedTokens: number;
  limits: Limits;
  tenant: Tenant;
  /** Set once a shared budget has refused a call of this run, or of a child. */
  budgetStop?: Ending;
  retries: RetryBudgets;
  timeouts: Timeouts;
  cwd: string;
  toolbox: Toolbox;
  permissions: Permissions;
  outputSchema: CompiledSchema | undefined;
  hooks: HookDispatch;
  context: unknown;
  signal: AbortSignal;
  /** Aborts when the runner closes, which ends every grace. */
  abandoned: AbortSignal;
  attemptController?: AbortController;
  /** The run whose limits this one spends from. */
  parent: Run | undefined;
  /** Tools that were told to stop and have not. The run keeps its lane until they end or their grace does. */
  stragglers: Set<Promise<unknown>>;
  emit(event: EventBody): void;
  /** Lends the run's place in its lane to others until `waiting` ends. */
  idle<Value>(waiting: Promise<Value>): Promise<Value>;
  /** Pending while a steering message is on its way to the journal. */
  steersStored?(): Promise<void> | undefined;
  /** Pending while the messages that waited in the inbox for this moment are brought to the journal. */
  fetchSteers?(): Promise<void> | undefined;
  /** Set while tracing: starts a tool inside its span. */
  withinCall?<Value>(callId: string, start: () => Value): Value;
  /** Told when a tool or a durable step has finished. */
  onProgress?(): void;
  mailbox: Mailbox;
  /** Waits that have begun and have had no event yet. */
  unannounced: WaitRecord[];
  /** The batches that can go no further until a wait ends. */
  stalled: Set<Batch>;
  approve: ((call: PendingCall, signal: AbortSignal) => unknown) | undefined;
}

/** Where a run finds what ends its waits. */
export interface Mailbox {
  answers(): Promise<Answers>;
  signals(): Promise<readonly Signal[]>;
  /** A child has only this: its waits are its parent's, and end there. */
  endedInParent?: readonly CallWait[];
}

/** How a run ends. The rest of its result is in its state. */
export type Ending = Pick<RunResult, "status" | "reason" | "message" | "output" | "pending" | "waits">;

/** Thrown by a tool to end the run and keep its call open, so that a resume runs it again. */
export class Suspension extends Error {
  readonly #brand = true;

  constructor(readonly ending: Ending) {
    super(ending.message);
  }

  /** `instanceof` would run the traps of a Proxy that a tool threw. */
  static is(thrown: unknown): thrown is Suspension {
    return typeof thrown === "object" && thrown !== null && #brand in thrown;
  }
}
