import { addUsage, NO_USAGE, type Usage, unpricedTokens } from "../../core/usage.ts";
import { say } from "../output.ts";
import { count, duration, spending } from "../terminal/format.ts";
import { Region } from "../terminal/live/region.ts";
import type { JobOutcome } from "./run-jobs.ts";

const BAR_WIDTH = 20;
const REDRAW_MS = 200;
/** Where there is no terminal to redraw. */
const LOG_MS = 10_000;

/** A bar at the foot of a terminal, or a line now and then in a log. */
export class BatchProgress {
  completed = 0;
  #ended = 0;
  #old = 0;
  #usage: Usage = NO_USAGE;
  #hasUnpriced = false;
  /** The rate counts only the jobs that called for work. */
  #worked = 0;
  readonly #startedAt = performance.now();
  readonly #region: Region | undefined;
  readonly #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly total: number,
    private readonly isQuiet: boolean,
  ) {
    if (isQuiet) return;
    this.#region = process.stderr.isTTY && process.env.TERM !== "dumb" ? new Region("stderr") : undefined;
    this.#timer = setInterval(() => this.#show(), this.#region ? REDRAW_MS : LOG_MS).unref();
  }

  add(outcome: JobOutcome): void {
    this.#ended += 1;
    if (!("result" in outcome)) return;
    const { result, isOld } = outcome;
    this.#usage = addUsage(this.#usage, result.usage);
    this.#hasUnpriced ||= unpricedTokens(result.usage) > 0;
    if (result.status === "completed") this.completed += 1;
    if (isOld) this.#old += 1;
    else this.#worked += 1;
  }

  end(isPartlyPriced: boolean): void {
    this.#hasUnpriced ||= isPartlyPriced;
    clearInterval(this.#timer);
    this.#region?.paint([], []);
    if (this.isQuiet) return;
    const old = this.#old > 0 ? ` (${count(this.#old)} from an earlier try)` : "";
    const done = `${count(this.completed)} of ${count(this.total, "job")} completed${old}`;
    say([done, spending(this.#usage, this.#hasUnpriced), duration(performance.now() - this.#startedAt)].join(" · "));
  }

  #show(): void {
    const perMs = this.#worked / (performance.now() - this.#startedAt);
    const failed = this.#ended - this.completed;
    const rate = perMs >= 0.001 ? `${(perMs * 1000).toFixed(1)}/s` : `${(perMs * 60_000).toFixed(1)}/min`;
    const text = [
      `${count(this.#ended)}/${count(this.total)}`,
      failed > 0 && `${count(failed)} failed`,
      perMs > 0 && `${rate} · ${duration(Math.max(1_000, (this.total - this.#ended) / perMs))} left`,
      spending(this.#usage, this.#hasUnpriced),
    ]
      .filter(Boolean)
      .join(" · ");
    const filled = Math.floor((this.#ended / this.total) * BAR_WIDTH);
    const bar = `${"█".repeat(filled)}${"░".repeat(BAR_WIDTH - filled)} ${text}`;
    const region = this.#region;
    if (region) region.paint([], [(bar.length < region.columns ? bar : text).slice(0, region.columns - 1)]);
    else say(text);
  }
}
