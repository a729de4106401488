import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { csrf } from "hono/csrf";
import { createHandler } from "keelson/http";
import { standInBank } from "../stand-ins/bank.ts";
import { approvals } from "./approvals.ts";
import { authenticate } from "./callers.ts";
import { conversation } from "./conversation.ts";
import { openRunner } from "./runner.ts";
import { appUrl, databaseUrl, hasBank, hasModelKey, port } from "./settings.ts";
import { signIn } from "./sign-in.ts";
import { bankWebhook } from "./webhook.ts";

const runner = await openRunner();
const agents = createHandler(runner, { basePath: "/api/agents", authenticate });

const app = new Hono()
  .all("/api/agents/*", (c) => agents(c.req.raw))
  .route("/webhooks/bank", bankWebhook(runner))
  .use(csrf())
  .route("/", signIn)
  .route("/api/conversation", conversation(runner))
  .route("/api/approvals", approvals(runner))
  .get("/approvals", serveStatic({ path: "dist/web/index.html" }))
  .get("/*", serveStatic({ root: "dist/web" }));
if (!hasBank) app.route("/stand-in-bank", standInBank());

serve({ fetch: app.fetch, hostname: "127.0.0.1", port }, async () => {
  // Only now, because a run that goes on may call the stand-in bank at once.
  if (!databaseUrl) await runner.work();
  console.log(`The support desk is at ${appUrl}, with ${hasModelKey ? "a real" : "the stand-in"} model.`);
});
