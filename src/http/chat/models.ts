// What the `model` of a chat request stands for.
import type { JsonObject } from "../../core/json.ts";
import { HttpError } from "../errors.ts";
import { isServed, modelsOf } from "../models.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { agentsOf } from "../run-options.ts";

const CHAIN = "keelson";
const AGENT = "keelson/agent";

interface Choice {
  /** Absent for the configured chain. */
  model?: string;
  agent?: string;
  inheritTools: boolean;
}

function namesOf(call: Call): string[] {
  const models = call.caller.agents ? [] : modelsOf(call.runner.settings);
  return [CHAIN, AGENT, ...agentsOf(call).map((name) => `${AGENT}/${name}`), ...models];
}

/** An agent that only changed its base URL still names a model by its bare id. */
export function choose(call: Call, asked: string): Choice {
  const { settings } = call.runner;
  const name = mapped(asked, settings.gateway.models ?? {});
  if (name === CHAIN || name === AGENT) return { inheritTools: name === AGENT };
  const agent = name.startsWith(`${AGENT}/`) ? name.slice(AGENT.length + 1) : undefined;
  if (agent && (call.caller.agents || agentsOf(call).includes(agent))) return { agent, inheritTools: false };
  const models = modelsOf(settings);
  const known = models.find((model) => model === name) ?? models.find((model) => model.endsWith(`/${name}`));
  if (known || isServed(name, settings)) return { model: known ?? name, inheritTools: false };
  const cure = `Use one of: ${namesOf(call).join(", ")}. Or map the name in gateway.models.`;
  throw new HttpError(404, "model_not_found", `There is no model ${JSON.stringify(name.slice(0, 100))}. ${cure}`);
}

/** An exact name wins, and then the first pattern that fits. Our own names are never mapped by a pattern. */
function mapped(name: string, models: Readonly<Record<string, string>>): string {
  if (Object.hasOwn(models, name)) return models[name] ?? name;
  if (name === CHAIN || name.startsWith(`${CHAIN}/`) || name.length > 200) return name;
  const fits = (pattern: string): boolean =>
    new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, ".*")}$`).test(name);
  return Object.entries(models).find(([pattern]) => fits(pattern))?.[1] ?? name;
}

const modelObject = (id: string): JsonObject => ({ id, object: "model", created: 0, owned_by: "keelson" });

export const modelRoutes: Route[] = [
  route({
    method: "GET",
    path: "/v1/models",
    needs: ["run"],
    summary: "List the models that a chat request may name",
    answers: { 200: "OpenAI's list of models." },
    handle: async (call) => json({ object: "list", data: namesOf(call).map(modelObject) }),
  }),
  route({
    method: "GET",
    path: "/v1/models/:id",
    needs: ["run"],
    summary: "Get one model",
    answers: { 200: "OpenAI's model object." },
    async handle(call) {
      choose(call, call.id);
      return json(modelObject(call.id));
    },
  }),
];
