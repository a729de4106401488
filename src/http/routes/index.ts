import manifest from "../../../package.json" with { type: "json" };
import { modelRoutes } from "../chat/models.ts";
import { chatRoutes } from "../chat/routes.ts";
import { openApiOf } from "../openapi.ts";
import { json, type Route } from "../route.ts";
import { uiRoutes } from "../ui/routes.ts";
import { operationRoutes } from "./operations.ts";
import { runRoutes } from "./runs.ts";
import { sessionRoutes } from "./sessions.ts";

export const ROUTES: readonly Route[] = [
  ...runRoutes,
  ...sessionRoutes,
  ...chatRoutes,
  ...modelRoutes,
  ...uiRoutes,
  ...operationRoutes,
  {
    method: "GET",
    path: "/openapi.json",
    needs: "no_caller",
    summary: "Describe the routes",
    answers: { 200: "This document." },
    handle: async ({ basePath }) => json(openApiOf(ROUTES, manifest.version, basePath)),
  },
];
