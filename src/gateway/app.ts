import type { ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import { messageOf } from "../core/errors.ts";
import { readJson } from "./body.ts";
import { CONTENT_SECURITY_POLICY, consoleFile } from "./console.ts";
import { errorBody, HttpError, toHttpError } from "./errors.ts";
import type { Guard } from "./guard.ts";
import { needsToken } from "./openapi.ts";
import { check, checkQuery, json, type Route, type Services } from "./route.ts";
import { ROUTES } from "./routes/index.ts";

type Env = { Bindings: HttpBindings; Variables: { route: string } };

const ALWAYS = {
  "cache-control": "no-store",
  "content-security-policy": CONTENT_SECURITY_POLICY,
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

/** Polled all day, and of no interest while they succeed. */
const UNLOGGED = new Set(["/healthz", "/metrics"]);

export interface AppOptions {
  services: Services;
  guard: Guard;
  consoleDir: string;
  /** Holds what ends each request that is still being answered. */
  waiting: Set<AbortController>;
}

export function createApp({ services, guard, consoleDir, waiting }: AppOptions): Hono<Env> {
  const { runner, metrics, log } = services;
  const app = new Hono<Env>({ strict: false });

  app.use(async (context, next) => {
    const { incoming, outgoing } = context.env;
    for (const [name, value] of Object.entries(ALWAYS)) outgoing.setHeader(name, value);
    recordOnClose(context);
    guard.checkHost(incoming);
    if (guard.checkOrigin(incoming, outgoing)) return new Response(null, { status: 204 });
    if (needsToken(context.req.path)) guard.checkToken(incoming);
    return next();
  });

  for (const route of ROUTES) app.on(route.method, route.path, (context) => answer(route, context));
  for (const path of new Set(ROUTES.map((route) => route.path))) {
    const allow = ROUTES.flatMap((route) => (route.path === path ? route.method : [])).join(", ");
    app.all(path, () => {
      throw new HttpError(405, "method_not_allowed", `This route takes ${allow}.`, { allow });
    });
  }
  app.all("*", async ({ req }) => {
    const file = (req.method === "GET" || req.method === "HEAD") && (await consoleFile(consoleDir, req.path));
    if (file) return file;
    throw new HttpError(404, "not_found", "There is no such route. /openapi.json lists them.");
  });

  app.onError((cause, { env: { outgoing } }) => {
    const error = toHttpError(cause);
    if (error.code === "internal_error") log("error", "request.failed", { error: cause.stack ?? messageOf(cause) });
    if (outgoing.headersSent) return cutOff(outgoing);
    error.message = runner.settings.secrets.redact(error.message);
    return json(errorBody(error), error.status, error.headers);
  });

  async function answer(route: Route, context: Context<Env>): Promise<Response> {
    const { req, env } = context;
    context.set("route", route.path);
    const gone = new AbortController();
    const over = new AbortController();
    waiting.add(over);
    env.outgoing.once("close", () => {
      waiting.delete(over);
      if (env.outgoing.writableFinished) return;
      gone.abort();
      over.abort();
    });
    const { maxBodyBytes } = runner.settings.gateway;
    const response = await route.handle({
      ...services,
      id: req.param("id") ?? "",
      query: route.query && checkQuery(route.query, req.query()),
      body: route.body && check(route.body, await readJson(env.incoming, maxBodyBytes), "The body"),
      header: (name) => req.header(name)?.trim() || undefined,
      gone: gone.signal,
      signal: over.signal,
      outgoing: env.outgoing,
    });
    return response ?? RESPONSE_ALREADY_SENT;
  }

  /** The route's pattern is recorded and not the path, which is the client's text. */
  function recordOnClose(context: Context<Env>): void {
    const { outgoing } = context.env;
    const startedAt = performance.now();
    outgoing.once("close", () => {
      const route = context.get("route") ?? "other";
      const status = outgoing.headersSent ? outgoing.statusCode : 499;
      const ms = performance.now() - startedAt;
      metrics.request(route, status, ms);
      if (UNLOGGED.has(route) && status === 200) return;
      log(status < 500 ? "info" : "error", "request", {
        method: context.req.method,
        route,
        status,
        ms: Math.round(ms),
      });
    });
  }

  return app;
}

/** A stream that fails must not look finished. */
function cutOff(outgoing: ServerResponse): Response {
  outgoing.destroy();
  return RESPONSE_ALREADY_SENT;
}
