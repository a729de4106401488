import { MENDS, type Mend } from "@keelson/policy";
import type { EventBody } from "../../core/events.ts";
import { isFile, isImage, textOf } from "../../core/messages.ts";
import { onDemand } from "../../core/on-demand.ts";
import type { Recovery } from "../../core/run.ts";
import { NO_USAGE, type Usage } from "../../core/usage.ts";
import type { ModelRequest } from "../../providers/types.ts";
import { admit } from "../admission/admit.ts";
import { depart } from "../admission/departure.ts";
import { commitParents, deadlineOf } from "../limits.ts";
import type { Ending, Run } from "../run.ts";
import { attempt, type FailedAttempt, pause } from "./attempt.ts";
import type { Audience } from "./listener.ts";
import { withPartialOutput } from "./partial-output.ts";
import { type AcceptedReply, acceptReply } from "./reply.ts";
import { originOf, stepRequest } from "./request.ts";
import type { Target } from "./target.ts";
import { askForChoice } from "./tool-choice.ts";

const loadFiles = onDemand(() => import("./files.ts"));

/** One attempt at the run's next step. A reply is recorded; a failure is returned, and leaves no message behind. */
export async function attemptStep(run: Run, chosen: Target): Promise<FailedAttempt | Ending | undefined> {
  const { session, hooks } = run;
  let target = chosen;
  const deadline = deadlineOf(run);
  askForChoice(run, target);
  if (target.waitMs > 0) {
    session.record({ type: "delay", reason: "cooldown", model: target.model.ref, waitMs: target.waitMs });
  }
  await session.commit();
  // The loop chooses again after the wait, as another run may have learnt more in the meantime.
  if (target.waitMs > 0) return void (await pause(run, target.waitMs, deadline));

  const request = stepRequest(run, target);
  if (session.hasAttachments() && request.messages.some(({ content }) => content.some(isFile))) {
    request.messages = await (await loadFiles()).withFiles(run, target, request.messages);
    // What is rendered holds the files' bytes, which must not outlive the run.
    request.conversation = run;
  }
  const step = session.state.run.steps + 1;
  const model = target.model.ref;
  const isLast =
    run.chain.length === 1 && session.state.run.counters.streak.failed + 1 >= (run.retries.maxAttempts ?? Infinity);
  const start = (): void => {
    const event: EventBody = { type: "attempt.start", step, model, key: target.key.id || undefined };
    run.emit(isLast ? { ...event, isLast } : event);
  };
  const audience: Audience = {
    delta: (type, text) => run.emit({ type, text }),
    takeBack() {
      run.emit({ type: "attempt.discarded", step, model, reason: "reasoning_in_text", usage: { ...NO_USAGE } });
      start();
    },
  };
  const structured = run.outputSchema && (await withPartialOutput(run, audience));
  const { streak } = session.state.run.counters;
  const { admitted, departure } = await admit(run, { target, request, chain: run.chain, streak, deadline });
  if (!admitted) return departure && depart(run, target, departure);
  target = admitted.target;
  request.origin = originOf(target);
  if (hooks.has("llm_input")) await tellInput(run, request);
  // The write, the gate and the hook took time, so the limit may have passed since the loop looked.
  if (run.signal.aborted || run.clock.now() >= deadline) return void (await admitted.cancel());
  start();

  const result = await attempt(run, { target, request, deadline, audience: structured ?? audience }, admitted);
  const { record } = result;
  const { usage } = record;
  if ("failure" in result || !result.reply) {
    const failed = "failure" in result ? result : undefined;
    run.emit({ type: "attempt.discarded", step, model, reason: failed?.failure.reason ?? "aborted", usage });
    if (!failed) session.record({ type: "spend", purpose: "aborted", attempt: record });
    if (run.parent) await commitParents(run);
    return failed;
  }

  structured?.end();
  const { mends, ...accepted } = acceptReply(result.reply, request, session.callIds, (text) =>
    run.settings.secrets.redact(text),
  );
  if (result.tags) mends.add("reasoning_in_text");
  const mended = mends.size > 0 ? recoveriesOf(run, mends, { step, model }) : [];
  session.record({ type: "reply", attempt: record, ...accepted, mended: mended.length > 0 ? mended : undefined });
  const { adapter, api } = request.model.provider;
  const forClient = session.state.run.request.client && {
    reply: { ...accepted.message, api: adapter ? undefined : api },
  };
  run.emit({ type: "attempt.end", step, model, usage, finish: result.reply.finish, ...forClient });
  for (const recovery of mended) run.emit({ type: "recovery", ...recovery, message: MENDS[recovery.reason].says });
  if (run.parent) await commitParents(run);
  if (result.tags === "unopened" && !target.lessons.opensInReasoning)
    await run.health.sawUnopenedReasoning(target.model);
  await run.health.heal(target.model, target.key.id, record.startedAt);
  if (hooks.has("llm_output")) await tellOutput(run, target, accepted, usage);
  return undefined;
}

function recoveriesOf(
  run: Run,
  mends: Set<Mend>,
  at: { step: number; model: string },
): (Recovery & { reason: Mend })[] {
  const isKnown = (mend: Mend): boolean =>
    run.session.state.run.recoveries.some(({ reason, model }) => reason === mend && model === at.model);
  return [...mends]
    .filter((mend) => !MENDS[mend].habit || !isKnown(mend))
    .map((reason) => ({ ...at, reason, action: MENDS[reason].action }));
}

function tellInput(run: Run, { model, system, messages, tools }: ModelRequest): Promise<void> {
  const prompt = messages.findLast((message) => message.role === "user" && !message.note)?.content ?? [];
  return run.hooks.tell("llm_input", () => ({
    provider: model.provider.name,
    model: model.id,
    systemPrompt: system,
    prompt: textOf(prompt),
    historyMessages: [...messages],
    imagesCount: prompt.filter(isImage).length,
    tools,
  }));
}

function tellOutput(
  run: Run,
  { model }: Target,
  { message }: Pick<AcceptedReply, "message">,
  usage: Usage,
): Promise<void> {
  return run.hooks.tell("llm_output", () => ({
    provider: model.provider.name,
    model: model.id,
    assistantTexts: message.content.flatMap((part) => (part.type === "text" ? part.text : [])),
    lastAssistant: structuredClone(message),
    usage: { ...usage },
  }));
}
