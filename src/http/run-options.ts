// What a request may ask of a run: it can choose among what the operator set up, and tighten limits, but no more.
import { runRequest } from "../config/run-shape.ts";
import * as is from "../config/shape.ts";
import type { Settings } from "../config/types.ts";
import type { Caller } from "../core/callers.ts";
import { canonicalJson } from "../core/json.ts";
import type { Mode, RunRequest, WhilePaused } from "../core/run.ts";
import type { AgentDefinition } from "../runner/agent-types.ts";
import type { SubmitOptions } from "../runner/stored-types.ts";
import { may, type Need } from "./access.ts";
import { badRequest, forbidden } from "./errors.ts";
import { isServed, providersOf } from "./models.ts";
import { checkAccountUse } from "./provider-account.ts";
import type { Call } from "./route.ts";

const { cwd: _operatorsOnly, inheritTools: _libraryOnly, ...allowed } = runRequest.fields?.() ?? {};
export const RUN_FIELDS: Readonly<Record<string, is.Shape>> = allowed;

export const MESSAGE_FIELDS = {
  agent: is.about("The name of one of the runner's agents.", is.text),
  whilePaused: is.about("What to do if the session's run is paused.", is.oneOf("replace", "wait", "answer")),
};

export function runFields(...names: (keyof RunRequest)[]): Record<string, is.Shape> {
  return Object.fromEntries(Object.entries(RUN_FIELDS).filter(([name]) => names.some((wanted) => wanted === name)));
}

/** Where `null` is not "no limit" but a default that depends on the model or the keys: the least that it can be. */
const AUTOMATIC: Record<string, number> = { idleMs: 120_000, maxAttempts: 32 };
/** They protect the provider, so a request cannot shorten them. */
const BACKOFFS = new Set(["backoffMs", "rateLimitBackoffMs", "maxBackoffMs"]);
/** What makes an agent what it is. */
const AGENTS_OWN = ["system", "model", "clientTools", "providerTools"];

type Asked = RunRequest & { agent?: string; tenant?: string; context?: unknown };

/** A message that asks to disturb the session's open run needs to be from whoever started that. */
export function needsOfMessage({ mode, whilePaused }: { mode?: Mode; whilePaused?: WhilePaused }): Need[] {
  const disturbs = mode === "steer" || mode === "interrupt" || whilePaused === "replace" || whilePaused === "answer";
  return [disturbs ? "own_run" : "run"];
}

/** What a new run is submitted with: the request's options, checked, as the caller's. */
export async function newRun<Options extends Asked>(
  call: Call,
  { tenant, context, ...options }: Options,
): Promise<
  Omit<Options, "tenant" | "context"> & Pick<SubmitOptions, "agent" | "tenant" | "context" | "caller" | "ownRunsOnly">
> {
  const { caller } = call;
  const agent = agentFor(call, options.agent);
  const isAdmin = may(caller, "admin");
  const checked = checkOptions(call, options, agent);
  if (!isAdmin) await checkAccountUse(call, options);
  return {
    ...checked,
    agent,
    tenant: callersOwn(caller, "tenant", tenant) ?? (isAdmin ? undefined : null),
    context: callersOwn(caller, "context", context),
    caller: caller.name,
    ...(!isAdmin && { ownRunsOnly: true }),
  };
}

/** The agents that the caller may name. */
export function agentsOf({ caller, runner }: Call): readonly string[] {
  return caller.agents ?? Object.keys(runner.agents);
}

function agentFor(call: Call, named: string | undefined): string | undefined {
  const { agents } = call.caller;
  const agent = named ?? agents?.[0];
  const known = agentsOf(call);
  if (agent === undefined ? !agents : known.includes(agent)) return agent;
  const choice = known.length > 0 ? `Name one of: ${known.join(", ")}.` : "There is none to choose from.";
  throw agents ? forbidden(`You may not run this agent. ${choice}`) : badRequest(`There is no such agent. ${choice}`);
}

function callersOwn<Key extends "tenant" | "context">(caller: Caller, key: Key, asked: Caller[Key]): Caller[Key] {
  const own = caller[key];
  if (asked === undefined || canonicalJson(asked) === canonicalJson(own)) return own;
  if (own === undefined && may(caller, "admin")) return asked;
  throw forbidden(`Leave out ${key}: it comes from who you are. Only an admin who has none may give one.`);
}

/** For a new run of `agentName`, or the resume of one. */
export function checkOptions<Options extends RunRequest>(
  { caller, runner: { settings, agents } }: Call,
  request: Options,
  agentName: string | undefined,
): Options {
  const agent: AgentDefinition =
    (agentName !== undefined && Object.hasOwn(agents, agentName) && agents[agentName]) || {};
  const fixed = caller.agents ? [...AGENTS_OWN, ...(agent.outputSchema ? ["outputSchema"] : [])] : [];
  const [replaced] = Object.entries(request).find(([key, value]) => value !== undefined && fixed.includes(key)) ?? [];
  if (replaced) throw forbidden(`You may run the agent only as it is. Leave out ${replaced.replace("clientT", "t")}.`);
  checkChoices(request, settings);
  checkCeilings(request, settings, agent, may(caller, "admin"));
  const retries = Object.entries(request.retries ?? {}).filter(([name]) => !BACKOFFS.has(name));
  // Not refused, since Anthropic's format must name a number.
  const maxOutputTokens =
    request.maxOutputTokens && Math.min(request.maxOutputTokens, agent.maxOutputTokens ?? Infinity);
  return { ...request, maxOutputTokens, retries: request.retries && Object.fromEntries(retries) };
}

function checkChoices({ lane, model, memoryScope = "" }: RunRequest, settings: Settings): void {
  if (lane !== undefined && !Object.hasOwn(settings.lanes, lane)) {
    throw badRequest(`lane must be one of the config's: ${Object.keys(settings.lanes).join(", ")}.`);
  }
  if (model !== undefined && !isServed(model, settings)) {
    throw badRequest(
      `model must be "provider/model", with one of these providers: ${providersOf(settings).join(", ")}.`,
    );
  }
  // The scopes of tenants are told apart by it.
  if (memoryScope.includes("\0")) throw badRequest("memoryScope must not hold a NUL character.");
}

/** An admin can lift an agent's own limit, as far as a run with no agent could go. */
function checkCeilings(request: RunRequest, settings: Settings, agent: AgentDefinition, isAdmin: boolean): void {
  type Values = Record<string, number | null | undefined>;
  for (const section of ["limits", "retries", "timeouts"] as const) {
    const ofConfig: Values = { ...settings[section] };
    const ofAgent: Values = { ...ofConfig, ...agent[section] };
    for (const [name, asked] of Object.entries<number | null>(request[section] ?? {})) {
      const mostIn = (values: Values): number => values[name] ?? AUTOMATIC[name] ?? Infinity;
      const fits = (values: Values): boolean => asked === values[name] || (asked ?? Infinity) <= mostIn(values);
      if (fits(ofAgent) || (isAdmin && fits(ofConfig))) continue;
      const most = isAdmin ? Math.max(mostIn(ofAgent), mostIn(ofConfig)) : mostIn(ofAgent);
      const cure = fits(ofConfig)
        ? "That is the agent's own, which only an admin can raise."
        : `For more, the operator must first raise it in the ${most === mostIn(ofConfig) ? "config" : "agent"}.`;
      throw badRequest(`${section}.${name} must be at most ${most}. ${cure}`);
    }
  }
}
