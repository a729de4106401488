// A route is data: the same description checks its requests and writes /openapi.json.
import type { IncomingMessage, ServerResponse } from "node:http";
import { Mistake } from "../config/mistake.ts";
import { asWritten, type Shape } from "../config/shape.ts";
import type { RunEvent } from "../core/events.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import type { Log } from "../core/log.ts";
import type { Runner } from "../runner/runner.ts";
import type { StoredRuns } from "../runner/stored-types.ts";
import { badRequest } from "./errors.ts";
import type { Histories } from "./histories.ts";
import type { ToolStarts } from "./idempotency.ts";
import type { Metrics } from "./metrics.ts";

export interface Services {
  /** For sessions, keys and settings. Runs go through `runs`. */
  runner: Runner;
  runs: StoredRuns;
  /** Tells the metrics and the log of a run that is not stored. */
  observe(event: RunEvent): void;
  histories: Histories;
  toolStarts: ToolStarts;
  metrics: Metrics;
  log: Log;
  isDraining(): boolean;
}

export interface Call<Body = unknown, Query = unknown> extends Services {
  /** The `:id` of the path. */
  id: string;
  body: Body;
  query: Query;
  header(name: string): string | undefined;
  /** Aborts when the client has gone. */
  gone: AbortSignal;
  /** Aborts when the client has gone, or the gateway has drained. */
  signal: AbortSignal;
  /** For a handler that streams, and then returns `undefined`. */
  outgoing: ServerResponse<IncomingMessage>;
}

export interface Route<Body = unknown, Query = unknown> {
  method: "GET" | "POST" | "DELETE";
  path: string;
  summary: string;
  body?: Shape;
  query?: Shape;
  /** Request headers that it reads, each with its meaning. */
  headers?: Record<string, string>;
  /** Its successes by status, each with its meaning. */
  answers: Record<number, string>;
  /** The media types of a success. JSON by default. */
  produces?: string[];
  handle(call: Call<Body, Query>): Promise<Response | undefined>;
}

export function route<Body = unknown, Query = unknown>(described: Route<Body, Query>): Route {
  return described;
}

export function json(value: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(JSON.stringify(value), { status, headers: { "content-type": "application/json", ...headers } });
}

/** `what` starts the sentence of an error. */
export function check<Value>(shape: Shape, value: unknown, what: string): Value {
  try {
    return shape.read(value, [], asWritten) as Value;
  } catch (error) {
    throw error instanceof Mistake ? badRequest(`${what}${isObject(value) ? ":" : ""} ${error.message}`) : error;
  }
}

/** A query holds only text, so numbers are read from it first. Keys that the route does not know are left out. */
export function checkQuery<Value>(shape: Shape, query: Record<string, string>): Value {
  const values: JsonObject = {};
  for (const [key, field] of Object.entries(shape.fields ?? {})) {
    const text = query[key];
    if (text) values[key] = field.json.type === "integer" && /^\s*-?\d+\s*$/.test(text) ? Number(text) : text;
  }
  return check(shape, values, "The query");
}
