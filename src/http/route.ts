// A route is data: the same description says who may call it, checks its requests and writes /openapi.json.
import { Mistake } from "../config/mistake.ts";
import { asWritten, type Shape } from "../config/shape.ts";
import type { Caller } from "../core/callers.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import type { Found, Need, Subject } from "./access.ts";
import { badRequest, type HttpError } from "./errors.ts";
import type { Services } from "./services.ts";

export interface Call<Body = unknown, Query = unknown> extends Services {
  caller: Caller;
  /** The `:id` of the path. */
  id: string;
  body: Body;
  query: Query;
  header(name: string): string | undefined;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
  /** For a response that goes on after it is returned. */
  lastsUntil(ended: Promise<unknown>): void;
}

interface Description {
  method: "GET" | "POST" | "DELETE";
  /** Under `/v1/runs/` and `/v1/sessions/`, the `:id` is the request's subject, and must be the caller's tenant's. */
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
  /** For a format whose errors are not in OpenAI's shape. */
  errorBody?(error: HttpError): unknown;
}

export interface GuardedRoute<Body = unknown, Query = unknown> extends Description {
  /** All of them, or the answer is 403. */
  needs: readonly [Need, ...Need[]] | ((call: Call<Body, Query>, subject: Found) => readonly Need[]);
  /** The subject of a request that names it elsewhere than in its path. */
  about?(call: Call<Body, Query>): Subject | undefined;
  handle(call: Call<Body, Query>): Promise<Response>;
}

interface OpenRoute extends Description {
  needs: "no_caller";
  handle(services: Services): Promise<Response>;
}

export type Route = GuardedRoute | OpenRoute;

/** `body` and `query` are what makes the types hold. */
export function route<Body = unknown, Query = unknown>(described: GuardedRoute<Body, Query>): Route {
  return described as GuardedRoute;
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
  for (const [key, field] of Object.entries(shape.fields?.() ?? {})) {
    const text = query[key];
    if (text) values[key] = field.json().type === "integer" && /^\s*-?\d+\s*$/.test(text) ? Number(text) : text;
  }
  return check(shape, values, "The query");
}
