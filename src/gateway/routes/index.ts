import manifest from "../../../package.json" with { type: "json" };
import { openAiRoutes } from "../openai/routes.ts";
import { openApiOf } from "../openapi.ts";
import { json, type Route } from "../route.ts";
import { uiRoutes } from "../ui/routes.ts";
import { operationRoutes } from "./operations.ts";
import { runRoutes } from "./runs.ts";
import { sessionRoutes } from "./sessions.ts";

export const ROUTES: readonly Route[] = [
  ...runRoutes,
  ...sessionRoutes,
  ...openAiRoutes,
  ...uiRoutes,
  ...operationRoutes,
  {
    method: "GET",
    path: "/openapi.json",
    summary: "Describe the routes",
    answers: { 200: "This document." },
    handle: async () => json(openApiOf(ROUTES, manifest.version)),
  },
];
