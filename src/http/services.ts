// What the requests of one handler share.

import { LRUCache } from "lru-cache";
import { messageOf } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import type { Log } from "../core/log.ts";
import type { AssistantMessage } from "../core/messages.ts";
import type { Runner } from "../runner/runner.ts";
import { Capacity } from "./capacity.ts";
import { Conversations } from "./chat/conversations.ts";
import { type HttpError, toHttpError } from "./errors.ts";
import { EventFrames } from "./event-frames.ts";
import { logRunEvent } from "./log.ts";
import { Metrics } from "./metrics.ts";

/** Polled all day, and of no interest while they succeed. */
const UNLOGGED = new Set(["/healthz", "/metrics"]);

export interface Services {
  runner: Runner;
  basePath: string;
  capacity: Capacity;
  metrics: Metrics;
  frames: EventFrames;
  /** The latest requests that started a server tool and left no journal to say so, by hash. */
  toolStarts: LRUCache<string, { failedAt?: number }>;
  conversations: Conversations;
  /** The output of kept responses, by tenant and id. */
  outputs: LRUCache<string, AssistantMessage["content"]>;
  /** Begins to observe the stored runs. */
  start(): Promise<void>;
  /** Tells the metrics and the log. */
  observe(event: RunEvent): void;
  record(method: string, route: { path: string } | undefined, status: number, ms: number): void;
  /** An error as a client may see it. The cause of a 500 goes to the log. */
  explain(cause: unknown): HttpError;
}

const failuresToConsole: Log = (_, event, fields) => {
  if (event === "request.failed") console.error(fields?.error);
};

export function createServices(
  runner: Runner,
  { basePath, draining, log = failuresToConsole }: { basePath: string; draining?: AbortSignal; log?: Log },
): Services {
  const metrics = new Metrics();
  let observing: Promise<unknown> | undefined;

  function observe(event: RunEvent): void {
    metrics.observe(event);
    logRunEvent(log, event);
  }

  return {
    runner,
    basePath,
    metrics,
    observe,
    capacity: new Capacity(runner, draining),
    frames: new EventFrames(),
    toolStarts: new LRUCache({ max: 10_000 }),
    conversations: new Conversations(),
    outputs: new LRUCache({
      maxSize: 16 << 20,
      ttl: 600_000,
      sizeCalculation: (parts) => JSON.stringify(parts).length,
    }),
    async start() {
      observing ??= runner.runs.observe(observe).catch((error: unknown) => {
        observing = undefined;
        throw error;
      });
      await observing;
    },
    // The route's pattern is recorded and not the path, which is the client's text.
    record(method, { path: route } = { path: "other" }, status, ms) {
      metrics.request(route, status, ms);
      if (UNLOGGED.has(route) && status === 200) return;
      log(status < 500 ? "info" : "error", "request", { method, route, status, ms: Math.round(ms) });
    },
    explain(cause) {
      const { secrets } = runner.settings;
      const error = toHttpError(cause);
      if (error.code === "internal_error") {
        log("error", "request.failed", {
          error: secrets.redact((cause as Error | undefined)?.stack ?? messageOf(cause)),
        });
      }
      error.message = secrets.redact(error.message);
      return error;
    },
  };
}
