import { resolveThinkingLevel, type Streak } from "@keelson/policy";
import { speaking } from "../../providers/models.ts";
import { presetName } from "../../providers/presets.ts";
import type { ModelRequest } from "../../providers/types.ts";
import type { Run } from "../run.ts";
import { offeredTools, schemaId } from "./offered-tools.ts";
import type { Target } from "./target.ts";
import { stepChoice } from "./tool-choice.ts";

const SMALLEST_RESERVATION = 1_024;
const THINKING_IS_OFF = "takes tools while it thinks only over Responses, which its server lacks, so thinking is off.";

const told = new WeakMap<Run, Set<string>>();

type Subject = Pick<ModelRequest, "system" | "messages" | "tools" | "conversation"> & Partial<ModelRequest>;

/** The request for the run's next step. */
export function stepRequest(run: Run, target: Target): ModelRequest {
  const { state } = run.session;
  const { request, counters } = state.run;
  return buildRequest(run, target, counters.streak, {
    system: run.system,
    messages: state.messages,
    tools: run.toolbox.specs,
    providerTools: providerToolsFor(run, target),
    client: clientFor(run, target),
    toolChoice: stepChoice(run, target),
    thinking: request.thinking ?? target.model.thinking,
    maxOutputTokens: request.maxOutputTokens,
    sampling: request.sampling,
    outputSchema: run.outputSchema?.json,
    // A store may give a later run the same message objects, and what was rendered then lives as long as they do.
    conversation: target.model.provider.adapter ? run : (state.messages[0] ?? run),
  });
}

/** Fits what is asked to one model: its own options, and what its errors have taught. */
export function buildRequest(run: Run, target: Target, streak: Streak, subject: Subject): ModelRequest {
  const { model, lessons } = target;
  const { system, messages, toolChoice, sampling, outputSchema, conversation } = subject;
  const chosen = run.session.state.run.request.toolChoice;
  const { specs: tools, notices } = offeredTools(
    subject.tools,
    lessons,
    typeof chosen === "object" ? chosen.name : undefined,
  );
  const mustNotThink = lessons.toolsWithoutThinking && tools.length > 0;
  if (mustNotThink) tellOnce(run, `${model.ref} ${THINKING_IS_OFF}`);
  for (const notice of notices) tellOnce(run, `${model.ref} ${notice}`);
  return {
    system,
    messages,
    tools,
    providerTools: subject.providerTools,
    client: subject.client,
    toolChoice,
    sampling,
    outputSchema: outputSchema && lessons.refusedSchemas?.includes(schemaId(outputSchema)) ? undefined : outputSchema,
    conversation,
    model: speaking(model, lessons.api),
    key: undefined,
    origin: originOf(target),
    thinking: mustNotThink ? "off" : resolveThinkingLevel(subject.thinking, lessons),
    maxOutputTokens: outputReservation(target, streak, subject.maxOutputTokens),
    cacheKey: run.session.state.run.request.client?.conversation?.cacheKey ?? run.session.cacheKey,
    portable: run.session.state.portable.includes(model.ref),
    parameters: lessons.parameters,
  };
}

function providerToolsFor(run: Run, { model }: Target): ModelRequest["providerTools"] {
  const { providerTools, toolChoice } = run.session.state.run.request;
  if (!providerTools || toolChoice === "none") return undefined;
  const plain = (name: string): string => presetName(name) ?? name;
  const isMeant = (name: string): boolean =>
    Object.hasOwn(run.settings.providers, name)
      ? name === model.provider.name
      : plain(name) === plain(model.provider.name);
  const own = Object.entries(providerTools).find(([name]) => isMeant(name));
  if (!own) tellOnce(run, `${model.ref} runs no tools itself, since providerTools has no "${model.provider.name}".`);
  return own?.[1];
}

function clientFor(run: Run, { model, lessons }: Target): ModelRequest["client"] {
  const { client } = run.session.state.run.request;
  if (!client || (!model.provider.adapter && client.api === (lessons.api ?? model.provider.api))) return client;
  const { fields = {}, tools = {}, providerTools = [] } = client;
  const dropped = new Set([
    ...Object.keys(fields),
    ...Object.values(tools).flatMap((tool) => (tool.strict ? "strict" : [])),
    ...providerTools.map(({ type }) => `the tool ${type}`),
  ]);
  if (dropped.size > 0)
    tellOnce(run, `${model.ref} speaks another protocol, so it was not sent: ${[...dropped].join(", ")}.`);
  return undefined;
}

export function originOf({ model, key }: Target): string {
  return `${model.ref} ${key.id}`;
}

function tellOnce(run: Run, message: string): void {
  const heard = told.get(run) ?? new Set();
  if (!heard.has(message)) run.emit({ type: "notice", message });
  told.set(run, heard.add(message));
}

function outputReservation(
  { facts, lessons, contextWindow, promptTokens }: Target,
  streak: Streak,
  asked = facts.maxOutputTokens ?? Infinity,
): number | undefined {
  const learnt = Math.min(lessons.maxOutputTokens ?? Infinity, streak.maxOutputTokens ?? Infinity);
  const wanted = Math.min(asked, facts.outputLimit ?? Infinity, learnt);
  if (wanted === Infinity) return undefined;
  const room = Math.floor((contextWindow - promptTokens) * 0.9);
  return Math.min(wanted, Math.max(room, SMALLEST_RESERVATION));
}
