import { VERSION } from "../../core/version.ts";
import { modelRoutes } from "../chat/models.ts";
import { keptResponseRoutes } from "../chat/responses/routes.ts";
import { chatRoutes } from "../chat/routes.ts";
import { openApiOf } from "../openapi.ts";
import { json, type Route } from "../route.ts";
import { uiRoutes } from "../ui/routes.ts";
import { operationRoutes } from "./operations.ts";
import { operatorRoutes } from "./operators.ts";
import { runRoutes } from "./runs.ts";
import { sessionRoutes } from "./sessions.ts";
import { timelineRoutes } from "./timeline.ts";

export const ROUTES: readonly Route[] = [
  ...runRoutes,
  ...sessionRoutes,
  ...timelineRoutes,
  ...operatorRoutes,
  ...chatRoutes,
  ...keptResponseRoutes,
  ...modelRoutes,
  ...uiRoutes,
  ...operationRoutes,
  {
    method: "GET",
    path: "/openapi.json",
    needs: "no_caller",
    summary: "Describe the routes",
    answers: { 200: "This document." },
    handle: async ({ basePath }) => json(openApiOf(ROUTES, VERSION, basePath)),
  },
];
