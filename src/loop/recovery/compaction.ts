import { compactionThreshold, shouldRunMemoryFlush } from "@keelson/policy";
import { digest } from "../../context/digest.ts";
import { MAX_NOTES_CHARS, noteScopeOf, takeNotes } from "../../context/memory.ts";
import { type CompactionPlan, planCompaction, replacementFor } from "../../context/plan.ts";
import { type Ask, summarise } from "../../context/summary.ts";
import { estimatePrompt } from "../../context/tokens.ts";
import { messageOf } from "../../core/errors.ts";
import type { CompactionCause, CompactionReport } from "../../core/events.ts";
import { loadFacts } from "../../providers/catalogue/facts.ts";
import { checkLimits, deadlineOf } from "../limits.ts";
import { askAside } from "../model/side-request.ts";
import { type Target, windowOf } from "../model/target.ts";
import type { Run } from "../run.ts";

/** Compacting ahead of need must free this share of the window, or it would be paid for at every step. */
const WORTHWHILE = 0.1;
/** The shares of a window that a summary's input and the summary itself may take. */
const SUMMARY_INPUT = 0.75;
const SUMMARY_OUTPUT = 0.125;
const MAX_SUMMARY_TOKENS = 8_000;

/** For a history that is too long. False if a compaction would not help. */
export async function makeRoom(run: Run, target: Target): Promise<boolean> {
  const { compactionDue } = run.session.state.run;
  const plan = planFor(run, target, compactionDue ? 1 : 0);
  if (!plan || (!compactionDue && plan.reducibleTokens < target.contextWindow * WORTHWHILE)) return false;
  await compact(run, target, compactionDue ?? "ahead");
  return true;
}

export function planFor(
  run: Run,
  { contextWindow, promptTokens }: Target,
  pressure: number,
): CompactionPlan | undefined {
  const { messages, run: state } = run.session.state;
  const scale = Math.max(1, promptTokens / estimatePrompt(messages, undefined, run.fixedTokens + 1));
  const { keepRecentTokens } = run.settings.compaction;
  return planCompaction({ messages, runId: state.id, scale, contextWindow, keepRecentTokens, pressure });
}

/** Replaces old turns with a summary, or with a digest when no model can write one. The journal keeps everything. */
export async function compact(run: Run, target: Target, cause: CompactionCause): Promise<CompactionReport> {
  const { session, hooks } = run;
  const tokensBefore = target.promptTokens;
  const unchanged = { method: "none", tokensBefore, tokensAfter: tokensBefore } as const;
  const plan = planFor(run, target, pressureOn(run, target, cause));
  if (!plan) return unchanged;

  const startedAt = run.clock.now();
  const messageCount = session.state.messages.length;
  run.emit({ type: "compaction.start", cause, tokens: tokensBefore });
  await hooks.tell("before_compaction", () => ({ messageCount, tokenCount: tokensBefore }));

  const summaryTokens = Math.floor(Math.min(target.contextWindow * SUMMARY_OUTPUT, MAX_SUMMARY_TOKENS));
  const { inputTokens, ask } = await summariser(run, target, summaryTokens);
  if (run.settings.memory.enabled) await flushMemory(run, target, cause, inputTokens, ask("memory"));
  const summary = await summarise(plan, inputTokens, summaryTokens, ask("summary"));
  // A run that is stopping keeps its history, so that a resume can still have a real summary.
  if (run.signal.aborted || (summary === undefined && checkLimits(run))) {
    run.emit({ type: "compaction.end", ...unchanged });
    return unchanged;
  }

  const finished = session.state.run.result?.status === "completed";
  const messages = replacementFor(plan, summary ?? digest(plan, summaryTokens), finished);
  const kept = session.state.messages.slice(plan.old.length);
  const tokensAfter = estimatePrompt([...messages, ...kept], undefined, run.fixedTokens);
  const report = { method: summary === undefined ? "digest" : "summary", tokensBefore, tokensAfter } as const;
  const totals = cause === "manual" && { totals: session.state.totals };
  session.record({ type: "compaction", cause, startedAt, messages, keep: plan.keep, ...report, ...totals });
  await session.commit();
  const forClient = session.state.run.request.client?.conversation && { messages: [...session.state.messages] };
  run.emit({ type: "compaction.end", ...report, ...forClient });
  await hooks.tell("after_compaction", () => ({
    messageCount: session.state.messages.length,
    tokenCount: tokensAfter,
    compactedCount: plan.old.length,
  }));
  return report;
}

function pressureOn(run: Run, { model }: Target, cause: CompactionCause): number {
  if (cause === "ahead") return 0;
  const spent = run.session.state.run.counters.streak.spent[model.ref];
  return cause === "manual" ? 1 : Math.max(1, (spent?.overflowCompactions ?? 0) + (spent?.idleCompactions ?? 0));
}

/** The summary model if there is one, then the run's current model, then its others. */
async function summariser(
  run: Run,
  target: Target,
  maxOutputTokens: number,
): Promise<{ inputTokens: number; ask(purpose: "summary" | "memory"): Ask }> {
  const first = run.models.get(run.settings.compaction.model ?? target.model.ref);
  const chain = run.models.chain([first, target.model, ...run.chain].map(({ ref }) => ref));
  await loadFacts(first);
  return {
    inputTokens: windowOf(run, first) * SUMMARY_INPUT,
    ask(purpose) {
      const deadline = Math.min(run.clock.now() + run.timeouts.compactionMs, deadlineOf(run));
      return (system, prompt) => askAside(run, { purpose, chain, system, prompt, maxOutputTokens, deadline });
    },
  };
}

async function flushMemory(
  run: Run,
  { contextWindow, promptTokens }: Target,
  cause: CompactionCause,
  inputTokens: number,
  ask: Ask,
): Promise<void> {
  const { session, notes } = run;
  const due = shouldRunMemoryFlush({
    entry: session.state,
    // A prompt that was refused has filled the window, whatever the estimate says.
    tokenCount: cause === "ahead" ? promptTokens : contextWindow,
    resolveFreshSessionTotalTokens: () => promptTokens,
    contextWindowTokens: contextWindow,
    reserveTokensFloor:
      contextWindow - compactionThreshold({ contextWindow, reserveTokens: run.settings.compaction.reserveTokens }),
    softThresholdTokens: 0,
  });
  if (!due || session.state.run.request.trigger === "heartbeat") return;

  const scope = noteScopeOf(session.state.run.request);
  const complain = (error: unknown): string => {
    run.emit({ type: "notice", message: `Memory notes are unavailable: ${messageOf(error)}` });
    return "";
  };
  const known = await notes.read(scope, MAX_NOTES_CHARS).catch(complain);
  const text = await takeNotes(session.state.messages, known, inputTokens, ask);
  if (text) await notes.append(scope, text).catch(complain);
  if (!run.signal.aborted) session.record({ type: "memory.flush" });
}
