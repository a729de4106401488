import * as is from "../../config/shape.ts";
import { json, type Route, route } from "../route.ts";
import { usageRoute } from "./usage.ts";

type KeyMatch = { provider?: string; key?: string; model?: string };

export const operationRoutes: Route[] = [
  usageRoute,
  route({
    method: "GET",
    path: "/v1/keys",
    needs: ["admin"],
    summary: "Show the health of keys and models",
    answers: { 200: "`{ keys, models, records, now }`. Keys are fingerprints; `now` is the gateway's clock." },
    handle: async ({ runner }) => json({ ...(await runner.keys.report()), now: Date.now() }),
  }),
  route<KeyMatch>({
    method: "POST",
    path: "/v1/keys/reset",
    needs: ["admin"],
    summary: "Forget cooldowns and lessons, all or those that match",
    body: is.object<KeyMatch>({ provider: is.text, key: is.about("A fingerprint.", is.text), model: is.text }),
    answers: { 200: "`{ reset }`: how many were forgotten." },
    handle: async ({ runner, body }) => json({ reset: await runner.keys.reset(body) }),
  }),
  {
    method: "GET",
    path: "/healthz",
    needs: "no_caller",
    summary: "Say whether the gateway takes work",
    answers: { 200: "It does.", 503: "It is draining, or cannot reach its store." },
    async handle({ capacity }) {
      const status = capacity.isDraining ? "draining" : (await capacity.depth()) ? "ok" : "store_unavailable";
      return json({ status }, status === "ok" ? 200 : 503);
    },
  },
  route({
    method: "GET",
    path: "/metrics",
    needs: ["admin"],
    summary: "Give metrics to Prometheus",
    answers: { 200: "The text format." },
    produces: ["text/plain"],
    async handle({ capacity, metrics, runner }) {
      const text = await metrics.text(await capacity.depth(), await runner.limits().catch(() => undefined));
      return new Response(text, { headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" } });
    },
  }),
];
