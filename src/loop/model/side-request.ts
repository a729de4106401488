import {
  advanceStreak,
  createStreak,
  findLeakedCall,
  isUnfinished,
  leaveGate,
  type RetryBudgets,
} from "@keelson/policy";
import type { SideAnswer } from "../../context/summary.ts";
import { dataTokens } from "../../context/tokens.ts";
import { textContent } from "../../core/messages.ts";
import type { Model } from "../../providers/types.ts";
import { admit } from "../admission/admit.ts";
import { checkLimits, commitParents } from "../limits.ts";
import { decideAfter } from "../recovery/decision.ts";
import type { Run } from "../run.ts";
import { attempt, pause } from "./attempt.ts";
import { buildRequest, originOf } from "./request.ts";
import { chooseTarget } from "./target.ts";

/** A longer text may be a true summary that ends with the next step. */
const ONE_SENTENCE = 120;

export interface SideRequest {
  purpose: "summary" | "memory";
  chain: readonly Model[];
  system: string;
  prompt: string;
  maxOutputTokens: number;
  deadline: number;
}

/** Asks a model for a summary or for notes. It offers no tools, emits no deltas, and cools nothing. */
export async function askAside(
  run: Run,
  { purpose, chain, system, prompt, maxOutputTokens, deadline }: SideRequest,
): Promise<SideAnswer> {
  const messages = [{ role: "user" as const, content: textContent(prompt) }];
  const budgets = sideBudgets(run.retries);
  let streak = createStreak();
  while (!run.signal.aborted && run.clock.now() < deadline && !checkLimits(run)) {
    const target = await chooseTarget(run, chain, streak, dataTokens(system + prompt));
    await pause(run, target.waitMs, deadline);
    await run.session.commit();
    if (run.signal.aborted || run.clock.now() >= deadline) break;

    const request = {
      ...buildRequest(run, target, streak, { system, messages, tools: [], maxOutputTokens, conversation: messages }),
      portable: true,
    };
    const { admitted, departure } = await admit(run, { target, request, chain, streak, deadline });
    if (departure?.action === "stop") break;
    if (departure) streak = leaveGate(streak, target.model.ref, departure);
    if (!admitted) continue;
    request.origin = originOf(admitted.target);
    const result = await attempt(run, { target: admitted.target, request, deadline }, admitted);
    const failure = "failure" in result ? result.failure : undefined;
    run.session.record({
      type: "spend",
      purpose,
      attempt: result.record,
      error: failure && `${failure.reason}: ${failure.message}`,
    });
    await commitParents(run);
    if (!("failure" in result)) {
      const text = result.reply?.content.map((part) => (part.type === "text" ? part.text : "")).join("");
      const cut = result.reply?.finish === "length";
      return text && !goesOnWorking(run, text)
        ? { text: run.settings.secrets.redact(text), cut }
        : { failed: "unavailable" };
    }

    const decision = await decideAfter(run, result, { chain, streak, budgets, facts: { canCompact: true } });
    if (decision.action === "compact") return { failed: "too_large" };
    if (decision.action === "stop") break;
    const { model, key } = result.record;
    streak = advanceStreak(streak, { model, key, at: run.clock.now(), failure: result.failure, decision });
    await run.session.commit();
    if ("waitMs" in decision) await pause(run, decision.waitMs, deadline);
  }
  return { failed: "unavailable" };
}

/** A model that is shown a transcript may carry on with the job. Taken for a summary, that would erase what was done. */
function goesOnWorking({ toolbox }: Run, text: string): boolean {
  const tools = toolbox.specs.map(({ name }) => name);
  return findLeakedCall({ text, tools }) !== undefined || (text.length < ONE_SENTENCE && isUnfinished({ text }));
}

/** The digest is always there to fall back on, so a summary is not worth an outage. */
function sideBudgets(budgets: RetryBudgets): RetryBudgets {
  const retries = budgets.summaryRetries;
  return {
    ...budgets,
    maxOutageMs: 0,
    rateLimitWaits: retries,
    transientRetries: retries,
    reasoningOnlyRetries: retries,
    blankRetries: retries,
    emptyErrorRetries: retries,
  };
}
