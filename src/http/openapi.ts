import type { JsonObject } from "../core/json.ts";
import type { Route } from "./route.ts";

const ERROR_FIELDS = { message: { type: "string" }, type: { type: "string" }, code: { type: "string" } };

export function openApiOf(routes: readonly Route[], version: string, basePath: string): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const route of routes) {
    const path = route.path.replace(":id", "{id}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  const error = { type: "object", properties: { error: { type: "object", properties: ERROR_FIELDS } } };
  return {
    openapi: "3.1.0",
    info: { title: "Keelson gateway", version },
    ...(basePath && { servers: [{ url: basePath }] }),
    paths,
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } }, schemas: { Error: error } },
  };
}

function operationOf({ path, needs, summary, body, query, headers, answers, produces }: Route): JsonObject {
  const text = { type: "string" };
  const parameters = [
    ...(path.includes(":id") ? [{ name: "id", in: "path", required: true, schema: text }] : []),
    ...Object.entries(query?.fields?.() ?? {}).map(([name, field]) => ({ name, in: "query", schema: field.json() })),
    ...Object.entries(headers ?? {}).map(([name, description]) => ({ name, in: "header", description, schema: text })),
  ];
  const content = Object.fromEntries((produces ?? ["application/json"]).map((type) => [type, {}]));
  const successes = Object.entries(answers).map(([status, description]) => [
    status,
    { description, ...(status !== "204" && { content }) },
  ]);
  const failure = { "application/json": { schema: { $ref: "#/components/schemas/Error" } } };
  return {
    summary,
    security: needs === "no_caller" ? [] : [{ token: [] }],
    parameters,
    ...(body && { requestBody: { content: { "application/json": { schema: body.json() } } } }),
    responses: { ...Object.fromEntries(successes), default: { description: "An error.", content: failure } },
  };
}
