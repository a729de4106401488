import { onTestFinished } from "vitest";
import { createHandler } from "../../src/http/index.ts";
import { createRunner } from "../../src/runner/create.ts";
import { memoryStore } from "../../src/store/memory.ts";
import { type Script, scriptedProvider } from "../../src/testing/index.ts";
import { defineTool } from "../../src/tools/define.ts";

const CALLERS = {
  ann: { name: "ann", tenant: "acme", context: { user: "ann" }, agents: ["desk"] },
  bob: { name: "bob", tenant: "acme", context: { user: "bob" } },
  boss: { name: "boss", tenant: "acme", can: ["read", "approve", "signal"] },
  idle: { name: "idle", tenant: "acme", can: [] },
  eve: { name: "ann", tenant: "evil", can: ["run", "read", "approve", "signal"] },
  loner: { name: "ann", can: ["run", "read", "approve", "signal"] },
  root: { name: "root", can: ["admin"] },
};

/** A handler under /api, with no socket. The header `x-user` names one of `CALLERS`. */
export async function mount(script: Script, { config = {}, tenants, ...options } = {}) {
  const provider = await scriptedProvider({ script, ...options });
  const effects: string[] = [];
  const parameters = { type: "object", properties: { what: { type: "string" } } };
  const tools = [
    defineTool({
      name: "launch",
      description: "launch",
      parameters,
      needsApproval: true,
      execute: ({ what }, { context }) => `${effects.push(`${what} for ${context?.user}`)}`,
    }),
    defineTool({
      name: "confirm",
      description: "confirm",
      parameters,
      durable: true,
      execute: async (_, { waitFor }) => `confirmed: ${await waitFor("go")}`,
    }),
  ];
  const externalTools = [{ name: "locate", description: "locate", parameters }];
  const runner = await createRunner({
    config: { ...provider.config, retries: { backoffMs: 1 }, ...config },
    agents: {
      desk: { system: "At the desk.", tools, externalTools, limits: { maxSteps: 9 } },
      staff: { system: "Staff." },
    },
    tenants,
    store: memoryStore(),
    env: {},
  });
  await runner.work();
  onTestFinished(() => runner.close().then(() => provider.close()));
  const handler = createHandler(runner, {
    basePath: "/api/",
    authenticate: ({ headers }) => CALLERS[headers.get("x-user")],
  });
  const fetchAs =
    (user: string) =>
    (url, init: RequestInit = {}) => {
      const request = new Request(new URL(url, "https://shop.test"), init);
      request.headers.set("x-user", user);
      return handler(request);
    };
  const as =
    (user: string) =>
    async (path: string, body?: unknown, headers = {}, method = body ? "POST" : "GET") => {
      const response = await fetchAs(user)(`/api${path}`, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      const isJson = response.headers.get("content-type") === "application/json";
      return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
    };
  const result = (runId: string) => runner.runs.get(runId, { waitMs: 40_000 });
  /** Ann's run in the session `s`, once it has stopped. */
  const annsRun = async () => result((await as("ann")("/v1/runs", { sessionId: "s", prompt: "Secret." })).body.runId);
  return { runner, provider, effects, handler, as, fetchAs, result, annsRun };
}
