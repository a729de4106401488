import { LRUCache } from "lru-cache";
import Counter from "prom-client/lib/counter.js";
import Gauge from "prom-client/lib/gauge.js";
import Histogram from "prom-client/lib/histogram.js";
import Registry from "prom-client/lib/registry.js";
import type { RunEvent } from "../core/events.ts";
import type { RunResult } from "../core/run.ts";
import type { LimitsReport } from "../core/spending.ts";
import { addUsage, NO_USAGE, subtractUsage, type Usage } from "../core/usage.ts";

const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800];
/** A request can name any model, so those past this many are counted as "other". */
const MOST_MODELS = 125;
/** Each tenant may have budgets and gates of its own. */
const MOST_LIMITS = 1_000;
const TOKEN_KINDS = { input: "input", output: "output", cacheRead: "cache_read", cacheWrite: "cache_write" } as const;
/** Runs that pause and are never resumed must not pile up. */
const MOST_FOLLOWED = 50_000;

interface Followed {
  /** Absent for a run that began before this process. */
  counted?: Usage;
  attemptStartedAt?: number;
}

export class Metrics {
  readonly #registry = new Registry();
  readonly #runs = this.#counter("keelson_runs_total", "Runs that ended or paused, by outcome.", "status", "reason");
  readonly #recoveries = this.#counter("keelson_recoveries_total", "Failures recovered from.", "reason", "action");
  readonly #tokens = this.#counter("keelson_tokens_total", "Tokens, failed attempts included.", "model", "kind");
  readonly #cost = this.#counter("keelson_cost_usd_total", "Dollars spent on models with a known price.", "model");
  readonly #requests = this.#counter("keelson_http_requests_total", "HTTP requests.", "route", "status");
  readonly #runTime = this.#histogram("keelson_run_duration_seconds", "Time from a run's start to its end.");
  readonly #attemptTime = this.#histogram("keelson_attempt_duration_seconds", "Time of one call to a model.");
  readonly #gateTime = this.#histogram("keelson_gate_wait_seconds", "Waits of calls at a gate or a budget.", "cause");
  readonly #requestTime = this.#histogram("keelson_http_request_duration_seconds", "Time of an HTTP request.");
  readonly #followed = new LRUCache<string, Followed>({ maxSize: MOST_FOLLOWED, sizeCalculation: () => 1 });
  readonly #models = new Set<string>();

  observe(event: RunEvent): void {
    if (event.type === "run.start") this.#follow(event.runId, event.resumes);
    else if (event.type === "recovery") this.#recoveries.inc({ reason: event.reason, action: event.action });
    else if (event.type === "gate.end") this.#gateTime.observe({ cause: event.cause }, event.waitedMs / 1000);
    else if (event.type === "run.end") this.#end(event.result);
    else if (event.type.startsWith("attempt.")) this.#attempt(event, this.#followed.get(event.runId) ?? {});
  }

  request(route: string, status: number, ms: number): void {
    this.#requests.inc({ route, status });
    this.#requestTime.observe(ms / 1000);
  }

  /** Without `depth` and `limits` when the store cannot be reached. */
  text(depth: { queued: number; running: number } | undefined, limits?: LimitsReport): Promise<string> {
    const gauges = new Registry();
    const gauge = (name: string, help: string, value: number | undefined): void => {
      if (value !== undefined) new Gauge({ name, help, registers: [gauges] }).set(value);
    };
    gauge("keelson_queue_depth", "Runs that wait behind another of their session, or for a worker.", depth?.queued);
    gauge("keelson_active_runs", "Runs that a worker holds, those waiting for a lane included.", depth?.running);
    gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss());
    if (limits) addLimits(gauges, limits);
    return Registry.merge([this.#registry, gauges]).metrics();
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }

  #histogram(name: string, help: string, ...labelNames: string[]): Histogram {
    return new Histogram({ name, help, labelNames, buckets: SECONDS, registers: [this.#registry] });
  }

  #follow(runId: string, resumes: number): void {
    if (!this.#followed.has(runId)) this.#followed.set(runId, resumes === 0 ? { counted: NO_USAGE } : {});
  }

  #attempt(event: RunEvent, run: Followed): void {
    if (event.type === "attempt.start") run.attemptStartedAt = performance.now();
    if (event.type !== "attempt.end" && event.type !== "attempt.discarded") return;
    if (run.attemptStartedAt) this.#attemptTime.observe((performance.now() - run.attemptStartedAt) / 1000);
    run.counted &&= addUsage(run.counted, event.usage);
    this.#spend(event.model, event.usage);
  }

  #end({ runId, status, reason, model, usage, durationMs }: RunResult): void {
    const run = this.#followed.get(runId);
    this.#runs.inc({ status, reason: reason ?? "none" });
    // Summaries and child runs have no events of their own: they are what the result holds beyond the attempts.
    if (run?.counted) {
      this.#spend(model, subtractUsage(usage, run.counted));
      run.counted = usage;
    }
    if (status === "paused" && reason !== "external_tool") return;
    this.#runTime.observe(durationMs / 1000);
    this.#followed.delete(runId);
  }

  #spend(name: string, usage: Usage): void {
    if (this.#models.size < MOST_MODELS) this.#models.add(name);
    const model = this.#models.has(name) ? name : "other";
    for (const [field, kind] of Object.entries(TOKEN_KINDS)) {
      this.#tokens.inc({ model, kind }, usage[field as keyof typeof TOKEN_KINDS]);
    }
    this.#cost.inc({ model }, usage.costUsd ?? 0);
  }
}

function addLimits(registry: Registry, { budgets, gates }: LimitsReport): void {
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers: [registry] });
  const dollars = gauge("keelson_budget_left_usd", "Dollars left in a budget's period.", "budget", "per", "tenant");
  const tokens = gauge("keelson_budget_left_tokens", "Tokens left in a budget's period.", "budget", "per", "tenant");
  for (const { name: budget, per = "", tenant = "", left } of budgets.slice(0, MOST_LIMITS)) {
    if (left.costUsd !== undefined) dollars.set({ budget, per, tenant }, left.costUsd);
    if (left.tokens !== undefined) tokens.set({ budget, per, tenant }, left.tokens);
  }
  const waiting = gauge("keelson_gate_waiting", "Calls that wait at a gate.", "model", "key");
  const rate = gauge("keelson_gate_per_minute", "The rate that a gate keeps to.", "model", "key", "unit");
  for (const { model, key, ...gate } of gates.slice(0, MOST_LIMITS)) {
    waiting.set({ model, key }, gate.waiting);
    if (gate.requestsPerMinute) rate.set({ model, key, unit: "requests" }, gate.requestsPerMinute);
    if (gate.tokensPerMinute) rate.set({ model, key, unit: "tokens" }, gate.tokensPerMinute);
  }
}
