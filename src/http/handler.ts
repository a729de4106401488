// From a request to its route: the origin, the caller, its tenant and permissions, and then the query and the body.

import { TrieRouter } from "hono/router/trie-router";
import { getPathNoStrict, tryDecode } from "hono/utils/url";
import type { Caller } from "../core/callers.ts";
import { KeelsonError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import type { Runner } from "../runner/runner.ts";
import { checkNeeds, findSubject, readCaller, type Subject } from "./access.ts";
import { readJson } from "./body.ts";
import { errorBody, HttpError } from "./errors.ts";
import { corsHeaders } from "./origin.ts";
import { type Call, check, checkQuery, type GuardedRoute, json, type Route } from "./route.ts";
import { ROUTES } from "./routes/index.ts";
import { createServices, type Services } from "./services.ts";

export interface HandlerOptions {
  /** Says who sent the request, without reading its body. Nothing gives 401. */
  authenticate(request: Request): Caller | undefined | null | Promise<Caller | undefined | null>;
  /** Where the handler is mounted, such as `/api/agents`. */
  basePath?: string;
  /** Hears each request, run and recovery, and the cause of each 500. By default only those causes go to the console. */
  log?: Log;
  /** Once it aborts, new runs and `/healthz` get 503. */
  draining?: AbortSignal;
  /** May answer a request for which there is no route. It is not authenticated. */
  otherwise?(request: Request): Promise<Response | undefined>;
}

export interface Handler {
  (request: Request): Promise<Response>;
  /** Begins to count and log the stored runs. Otherwise the first request does. */
  start(): Promise<void>;
}

const ALWAYS = { "cache-control": "no-store", "referrer-policy": "no-referrer", "x-content-type-options": "nosniff" };

/** Offers the gateway's routes as a function, for any server that speaks `Request` and `Response`. */
export function createHandler(runner: Runner, options: HandlerOptions): Handler {
  if (typeof options?.authenticate !== "function") {
    throw new KeelsonError("usage", "`createHandler` needs `authenticate`: a function from a request to its caller.");
  }
  const basePath = `/${options.basePath ?? ""}`.replace(/\/+/g, "/").replace(/\/$/, "");
  const services = createServices(runner, { ...options, basePath });
  const router = new TrieRouter<Route>();
  for (const route of ROUTES) router.add("ALL", route.path, route);

  function match(fullPath: string): { routes: Route[]; id: string } {
    const path = fullPath.startsWith(`${basePath}/`) ? fullPath.slice(basePath.length) : "";
    const [matches] = router.match("ALL", path);
    return {
      routes: matches.map(([route]) => route),
      id: tryDecode(String(Object.values(matches[0]?.[1] ?? {})[0] ?? ""), decodeURIComponent),
    };
  }

  async function handler(request: Request): Promise<Response> {
    const startedAt = performance.now();
    const path = getPathNoStrict(request);
    const { routes, id } = match(path);
    const route = routes.find(({ method }) => method === request.method.replace("HEAD", "GET"));
    let cors: Record<string, string> = {};
    let streamEnded: Promise<unknown> | undefined;
    let response: Response;
    try {
      cors = corsHeaders(request, runner.settings.gateway.corsOrigins);
      void services.start().catch(() => {});
      if ("access-control-max-age" in cors) response = new Response(null, { status: 204 });
      else if (!route) response = await unrouted(request, path.startsWith(`${basePath}/v1/`), routes, options);
      else if (route.needs === "no_caller") response = await route.handle(services);
      else {
        const call = await admit(route, request, { id, services, caller: await callerOf(request, options) });
        call.lastsUntil = (ended) => {
          streamEnded = ended;
        };
        response = await route.handle(call);
      }
    } catch (cause) {
      const error = services.explain(cause);
      response = json((route?.errorBody ?? errorBody)(error), error.status, error.headers);
    }

    for (const [name, value] of Object.entries({ ...ALWAYS, ...cors })) {
      if (!response.headers.has(name)) response.headers.set(name, value);
    }
    const status = request.signal.aborted ? 499 : response.status;
    const record = (): void => services.record(request.method, route, status, performance.now() - startedAt);
    if (streamEnded) void streamEnded.then(record);
    else record();
    if (request.method !== "HEAD") return response;
    void response.body?.cancel();
    return new Response(null, response);
  }

  return Object.assign(handler, { start: services.start });
}

async function callerOf(request: Request, options: HandlerOptions): Promise<Caller> {
  const caller = await options.authenticate(request);
  if (caller) return readCaller(caller);
  throw new HttpError(401, "invalid_api_key", "The request is not signed in.");
}

/** The one place where tenants and permissions are checked. A route cannot be reached around it. */
async function admit(
  route: GuardedRoute,
  request: Request,
  { id, services, caller }: { id: string; services: Services; caller: Caller },
): Promise<Call> {
  const { runner } = services;
  const { needs } = route;
  const named = await findSubject(runner.runs, caller, subjectIn(route.path, id));
  if (typeof needs !== "function") checkNeeds(caller, needs, named);

  const call: Call = {
    ...services,
    caller,
    id,
    query: route.query && checkQuery(route.query, Object.fromEntries(new URL(request.url).searchParams)),
    body: route.body && check(route.body, await readJson(request, runner.settings.gateway.maxBodyBytes), "The body"),
    header: (name) => request.headers.get(name)?.trim() || undefined,
    // A getter, because a request that has been collected no longer passes an abort on to its signal.
    get signal() {
      return request.signal;
    },
    lastsUntil: () => {},
  };
  const subject = route.about?.(call);
  const found = subject ? await findSubject(runner.runs, caller, subject) : named;
  checkNeeds(caller, typeof needs === "function" ? needs(call, found) : needs, found);
  return call;
}

function subjectIn(path: string, id: string): Subject | undefined {
  if (path.startsWith("/v1/runs/:")) return { runId: id };
  return path.startsWith("/v1/sessions/:") ? { sessionId: id } : undefined;
}

async function unrouted(request: Request, isApi: boolean, near: Route[], options: HandlerOptions): Promise<Response> {
  if (isApi) await callerOf(request, options);
  const allow = near.map(({ method }) => method).join(", ");
  if (allow) throw new HttpError(405, "method_not_allowed", `This route takes ${allow}.`, { allow });
  const response = isApi ? undefined : await options.otherwise?.(request);
  if (response) return new Response(response.body, response);
  throw new HttpError(404, "not_found", "There is no such route. /openapi.json lists them.");
}
