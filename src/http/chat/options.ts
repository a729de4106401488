// From a client's question to the options of a run.
import type { RunEvent } from "../../core/events.ts";
import type { ChatOptions } from "../../runner/stored-types.ts";
import { may } from "../access.ts";
import { badRequest } from "../errors.ts";
import { idempotencyOf } from "../idempotency.ts";
import type { Call } from "../route.ts";
import { newRun } from "../run-options.ts";
import type { Question } from "./codec.ts";
import { withoutCacheMarks } from "./conversations.ts";
import { choose } from "./models.ts";
import { cacheMarksOf, completed, providersFor, withoutProviderBlocks } from "./pass-through.ts";
import { RETRY_COUNT } from "./run.ts";

/** `hear` wants the run's events. */
export async function chatOptionsOf(
  call: Call,
  question: Question,
): Promise<{ options: ChatOptions; hear?(event: RunEvent): void }> {
  const { caller, runner } = call;
  const { model, agent, inheritTools } = choose(call, question.model);
  const { tools } = question;
  const isAdmin = may(caller, "admin");
  const sent = completed(isAdmin ? question.history : withoutProviderBlocks(question.history), question.client);
  if ((sent.at(-1)?.role ?? "assistant") === "assistant") {
    throw badRequest("The conversation must end with a user message or a tool result.");
  }
  // A client that caps the answer wants it cut there, not continued.
  const asked = { ...question.options, retries: question.options.maxOutputTokens ? { continuations: 0 } : undefined };
  const run = await newRun(call, { ...asked, model, agent, clientTools: tools.length > 0 ? tools : undefined });
  // The server's system prompt goes with the server's tools.
  const system = run.system ?? (inheritTools || run.agent ? undefined : "");
  const request = { ...asked, system, externalTools: tools, model, agent, inheritTools };
  const idempotency = idempotencyOf(call, [request, sent.map((message) => ({ ...message, origin: undefined }))]);

  const sessionId = sessionOf(call);
  const found = sessionId === undefined ? call.conversations.find([caller.tenant, run.agent], sent) : undefined;
  const history = found?.history ?? withoutCacheMarks(sent);
  const isStored = (sessionId ?? idempotency.idempotencyKey) !== undefined;
  const providers = isAdmin ? undefined : await providersFor(call, question.client, history, isStored);
  // An unknown field could replace what makes an agent what it is.
  const given = caller.agents ? { api: question.client.api } : question.client;
  // The journal holds no secret, and these blocks repeat the system prompt.
  const blocks = given.system?.map((block) => ({ ...block, text: runner.settings.secrets.redact(block.text) }));
  const client = {
    ...given,
    system: blocks,
    providers,
    marks: cacheMarksOf(given, history),
    conversation: found?.conversation,
  };
  const isRetry = Number(call.header(RETRY_COUNT)) > 0;
  const options = {
    ...run,
    ...idempotency,
    system,
    inheritTools,
    clientTools: tools,
    client,
    history,
    sessionId,
    isRetry,
  };
  return { options, hear: found?.hear };
}

/** A client that repeats the id as a routing hint keeps its own history, and sends side requests under the same id. */
export function sessionOf({ header }: Call): string | undefined {
  const id = header("x-session-id");
  return id === header("x-session-affinity") ? undefined : id;
}
