import type { RunEvent } from "../core/events.ts";
import type { RunResult } from "../core/run.ts";
import { addUsage, NO_USAGE, subtractUsage, type Usage } from "../core/usage.ts";
import type { Depth } from "../store/inbox.ts";
import { Counter, Durations, family } from "./prometheus.ts";

const TOKEN_KINDS = { input: "input", output: "output", cacheRead: "cache_read", cacheWrite: "cache_write" } as const;
/** Runs that pause and are never resumed must not pile up. */
const MOST_FOLLOWED = 50_000;

interface Followed {
  /** Absent for a run that began before this process. */
  counted?: Usage;
  attemptStartedAt?: number;
}

export class Metrics {
  readonly #runs = new Counter("keelson_runs_total", "Runs that ended or paused, by outcome.");
  readonly #recoveries = new Counter("keelson_recoveries_total", "Failures that were recovered from, by reason.");
  readonly #tokens = new Counter("keelson_tokens_total", "Tokens, failed attempts and summaries included.");
  readonly #cost = new Counter("keelson_cost_usd_total", "Dollars spent on models with a known price.");
  readonly #requests = new Counter("keelson_http_requests_total", "HTTP requests, by route and status.");
  readonly #runTime = new Durations("keelson_run_duration_seconds", "Time from a run's start to its end.");
  readonly #attemptTime = new Durations("keelson_attempt_duration_seconds", "Time of one call to a model.");
  readonly #requestTime = new Durations("keelson_http_request_duration_seconds", "Time of an HTTP request.");
  readonly #followed = new Map<string, Followed>();

  observe(event: RunEvent): void {
    if (event.type === "run.start") this.#follow(event.runId, event.resumes);
    else if (event.type === "recovery") this.#recoveries.add({ reason: event.reason, action: event.action });
    else if (event.type === "run.end") this.#end(event.result);
    else if (event.type.startsWith("attempt.")) this.#attempt(event, this.#followed.get(event.runId) ?? {});
  }

  request(route: string, status: number, ms: number): void {
    this.#requests.add({ route, status });
    this.#requestTime.add(ms);
  }

  /** Without `depth` when the store cannot be reached. */
  text(depth: Depth | undefined): string {
    const gauge = (name: string, help: string, value: number | undefined): string =>
      family(name, "gauge", help, value === undefined ? [] : [["", value]]);
    const counted = [this.#runs, this.#recoveries, this.#tokens, this.#cost, this.#requests];
    const timed = [this.#runTime, this.#attemptTime, this.#requestTime];
    return [
      ...[...counted, ...timed].map((metric) => metric.text()),
      gauge("keelson_queue_depth", "Runs that wait behind another of their session, or for a worker.", depth?.queued),
      gauge("keelson_active_runs", "Runs that a worker holds, those waiting for a lane included.", depth?.running),
      gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()),
    ].join("");
  }

  #follow(runId: string, resumes: number): void {
    if (!this.#followed.has(runId)) this.#followed.set(runId, resumes === 0 ? { counted: NO_USAGE } : {});
    const [oldest] = this.#followed.keys();
    if (oldest && this.#followed.size > MOST_FOLLOWED) this.#followed.delete(oldest);
  }

  #attempt(event: RunEvent, run: Followed): void {
    if (event.type === "attempt.start") run.attemptStartedAt = performance.now();
    if (event.type !== "attempt.end" && event.type !== "attempt.discarded") return;
    if (run.attemptStartedAt) this.#attemptTime.add(performance.now() - run.attemptStartedAt);
    run.counted &&= addUsage(run.counted, event.usage);
    this.#spend(event.model, event.usage);
  }

  #end({ runId, status, reason, model, usage, durationMs }: RunResult): void {
    const run = this.#followed.get(runId);
    this.#runs.add({ status, reason: reason ?? "none" });
    // Summaries and child runs have no events of their own: they are what the result holds beyond the attempts.
    if (run?.counted) {
      this.#spend(model, subtractUsage(usage, run.counted));
      run.counted = usage;
    }
    if (status === "paused" && reason === "approval") return;
    this.#runTime.add(durationMs);
    this.#followed.delete(runId);
  }

  #spend(model: string, usage: Usage): void {
    for (const [field, kind] of Object.entries(TOKEN_KINDS)) {
      this.#tokens.add({ model, kind }, usage[field as keyof typeof TOKEN_KINDS]);
    }
    this.#cost.add({ model }, usage.costUsd ?? 0);
  }
}
