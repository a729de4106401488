import {
  type CallOutcome,
  expectedWaitMs,
  type Gate,
  type GateAsk,
  hearRates,
  isLimit,
  isPressed,
  type Pass,
  passGate,
  readRateHeaders,
  type StatedRates,
  settleGate,
} from "@keelson/policy";
import type { ResponseHeaders } from "../../providers/types.ts";
import { GATE_RULES } from "./gate-rules.ts";
import { lineIn, SharedLine, type Sharing, type Waiter } from "./shared-line.ts";

/** How often a gate that is in memory looks whether another process has met the limit. */
const LOOK_MS = 2_000;
/** Rates seldom change, so the headers of most replies are not worth reading. */
const READ_HEADERS_MS = 1_000;

export interface GateName {
  model: string;
  key: string;
  tenant?: string;
}

/**
 * The gate of one key and model. It stays in this process's memory, where it costs next to nothing, until it has a
 * configured limit or some process meets a limit. Then it goes through the store.
 */
export class ModelGate {
  readonly line: SharedLine<Gate, GateAsk, Pass>;
  /** Pending until the store has been looked at once. */
  opening: Promise<void> | undefined;
  #isShared = false;
  #lookedAt = 0;
  #ratesReadAt = -Infinity;

  constructor(
    id: string,
    readonly name: GateName,
    private readonly sharing: Sharing,
  ) {
    this.line = new SharedLine(id, name, GATE_RULES, sharing);
    this.opening = this.#look().then(() => {
      this.opening = undefined;
    });
  }

  /** `undefined` when the call has to `join` the line. */
  passAtOnce(ask: GateAsk): Pass | undefined {
    const { line } = this;
    const now = this.sharing.clock.now();
    if (isLimit(ask.limit)) this.#isShared = true;
    else if (this.#isShared && line.isIdle && !isPressed(line.state, now)) this.#isShared = false;
    if (this.#isShared) return undefined;

    if (Math.abs(now - this.#lookedAt) > LOOK_MS) void this.#look();
    const admission = passGate(line.state, ask, "", now);
    line.state = admission.state;
    return "grant" in admission ? admission.grant : undefined;
  }

  join(waiter: Waiter<GateAsk, Pass>): void {
    this.#share();
    this.line.join(waiter);
  }

  /** For a call with at most `ahead` of this process's calls before it. */
  waitMs(promptTokens: number, ahead = Infinity): number {
    return expectedWaitMs(this.line.state, promptTokens, Math.min(ahead, this.line.size), this.sharing.clock.now());
  }

  settle(pass: Pass, outcome: CallOutcome, headers?: ResponseHeaders): Promise<void> | undefined {
    const rates = headers && this.#ratesIn(headers);
    const change = (gate: Gate, now: number): Gate =>
      settleGate(rates ? hearRates(gate, rates) : gate, pass, outcome, now);
    if (outcome.kind === "refused") this.#share();
    if (this.#isShared) return this.line.change(change);
    this.line.state = change(this.line.state, this.sharing.clock.now());
    return undefined;
  }

  #ratesIn(headers: ResponseHeaders): StatedRates | undefined {
    const now = this.sharing.clock.now();
    if (Math.abs(now - this.#ratesReadAt) < READ_HEADERS_MS) return undefined;
    const rates = readRateHeaders(headers, now);
    if (rates) this.#ratesReadAt = now;
    return rates;
  }

  /** What is stored stands if it is in use. Otherwise this process's own gate takes its place. */
  #share(): void {
    if (this.#isShared) return;
    this.#isShared = true;
    const own = this.line.state;
    void this.line.change((stored, now) =>
      isPressed(stored, now) ? hearRates(stored, own.stated) : { ...own, places: stored.places },
    );
  }

  async #look(): Promise<void> {
    const { records, clock } = this.sharing;
    this.#lookedAt = clock.now();
    const stored = lineIn(await records.read(this.line.id).catch(() => undefined), GATE_RULES.isState);
    if (this.#isShared || !stored || !isPressed(stored.state, clock.now())) return;
    this.#isShared = true;
    this.line.state = stored.state;
  }
}
