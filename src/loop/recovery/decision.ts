import {
  type Decision,
  decideRecovery,
  type RequestFacts,
  type RetryBudgets,
  type Streak,
  type ThinkingLevel,
} from "@keelson/policy";
import { isFile } from "../../core/messages.ts";
import { sendsParameter } from "../../providers/call.ts";
import type { Model, ModelRequest } from "../../providers/types.ts";
import { companyOf } from "../admission/admit.ts";
import type { FailedAttempt } from "../model/attempt.ts";
import { schemaId } from "../model/offered-tools.ts";
import { healthOf } from "../model/target.ts";
import type { Run } from "../run.ts";

/** Steps and summaries recover by the same table, each with a chain and counters of its own. */
export interface RecoveryState {
  chain: readonly Model[];
  streak: Streak;
  budgets: RetryBudgets;
  facts?: Pick<RequestFacts, "images" | "imageCount" | "hasReasoning" | "canCompact" | "justCompacted">;
}

/** Puts a failure to the policy, and keeps what it taught about the model or its token. */
export async function decideAfter(
  run: Run,
  { target, request, failure }: FailedAttempt,
  state: RecoveryState,
): Promise<Decision> {
  const { chain, streak, budgets, facts } = state;
  await run.health.refresh();
  const models = healthOf(run, chain);
  const model = models.find(({ ref }) => ref === target.model.ref);
  if (!model) throw new Error(`${target.model.ref} is not in the chain.`);

  const decision = decideRecovery({
    failure,
    request: {
      ...facts,
      promptTokens: target.promptTokens,
      contextWindow: target.contextWindow,
      maxOutputTokens: request.maxOutputTokens,
      thinking: request.thinking,
      refusedThinking: Object.keys(target.lessons.thinking ?? {}) as ThinkingLevel[],
      sentRefusedParameter: failure.parameter && (await sendsParameter(request, failure.parameter.name)),
      portable: request.portable,
      hasPdf: request.messages.some(({ content }) => content.some(isFile)),
      api: request.model.provider.adapter ? undefined : request.model.provider.api,
      apiIsGuess: request.model.provider.apiIsGuess,
      tools: toolsOf(run, request),
      outputSchema: request.outputSchema && schemaId(request.outputSchema),
      lessons: target.lessons,
    },
    model,
    key: target.key.id,
    models,
    company: companyOf(run, target, failure, streak),
    streak,
    budgets,
    now: run.clock.now(),
    random: run.clock.random(),
  });
  if (decision.learns) await run.health.learn(target.model, decision.learns, failure);
  if (failure.reason === "auth" || (failure.reason === "idle_timeout" && !request.key)) target.key.expire(request.key);
  return decision;
}

/** By each tool's own schema, which the request may already have loosened. */
function toolsOf({ toolbox }: Run, { tools }: ModelRequest): RequestFacts["tools"] {
  const own = new Map(toolbox.specs.map(({ name, parameters }) => [name, parameters]));
  return tools.map(({ name, parameters }) => ({ name, schema: schemaId(own.get(name) ?? parameters) }));
}
