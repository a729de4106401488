// What a turn means for its session. Its client holds the conversation, and after a failure sends the same turn again.
import { KeelsonError } from "../core/errors.ts";
import { type Message, textOf } from "../core/messages.ts";
import type { RunRequest, RunResult } from "../core/run.ts";
import type { SessionState } from "../loop/state/state.ts";
import type { JobInput } from "../store/inbox.ts";
import { hashOf } from "./keys.ts";
import type { Turn, TurnJob, TurnResume } from "./types.ts";

/** A session, as a turn finds it. */
export interface Standing {
  state?: SessionState;
  /** Whether any run is queued, running or paused for approval. */
  isBusy: boolean;
  /** The last of those, or else the job of the journal's last run. */
  latest?: TurnJob;
  /** The job that the turn's idempotency key has made. */
  keyed?: TurnJob;
  defaultModel?: string;
}

export type TurnMove =
  | { kind: "start"; asked: string; input: JobInput }
  | { kind: "resume"; asked: string; runId: string; resume: TurnResume }
  | { kind: "follow"; job: TurnJob };

export function planTurn(turn: Turn, standing: Standing): TurnMove {
  const { history, options } = turn;
  const { state, isBusy, latest, keyed } = standing;
  // The session has everything up to its last reply, whether or not the client sends that again.
  const news = history.slice(history.findLastIndex(({ role }) => role === "assistant") + 1);
  const marks = marksOf(news);
  const asked = marks.at(-1) ?? "";
  const start = (messages: Message[]): TurnMove => ({
    kind: "start",
    asked,
    input: { ...options, prompt: "", history: messages },
  });
  const resume = ({ run }: SessionState): TurnMove => {
    const changes = changesTo(run.request, options, standing.defaultModel);
    return { kind: "resume", asked, runId: run.id, resume: { ...changes, ...answersIn(news) } };
  };
  const canResume = (job: TurnJob | undefined): boolean =>
    !isBusy && job !== undefined && job.runId === state?.run.id && !!state.run.prompted && stoppedShort(job.result);
  const repeat = (job: TurnJob): TurnMove => (state && canResume(job) ? resume(state) : { kind: "follow", job });

  if (keyed) return keyed.turn?.asked === asked ? repeat(keyed) : { kind: "follow", job: keyed };
  if (!state && !isBusy) return start(history);
  if (state && !isBusy && answersWaitingCall(news, state)) return resume(state);

  // How many of the new messages the latest run was given.
  const heard = marks.indexOf(latest?.turn?.asked ?? "") + 1;
  const hasResults = news.some(isResult);
  if (latest && heard === news.length) {
    // A user may say the same thing twice, but only once the first has its answer.
    const isUnanswered = isBusy || canResume(latest) || latest.result?.status === "paused";
    const isRetried = turn.isRetry && !stoppedShort(latest.result);
    if (hasResults || (turn.idempotencyKey === undefined && (isUnanswered || isRetried))) return repeat(latest);
  }
  if (heard > 0 && heard < news.length && (hasResults || canResume(latest))) return start(news.slice(heard));
  if (!news.every(isResult)) return start(news);
  throw new KeelsonError("usage", "No call in the session waits for these tool results. Send a user message.");
}

const isResult = ({ role }: Message): boolean => role === "toolResult";

/** For each message, a hash of it and of those before it. A tool's name is left out, as not every client sends it. */
function marksOf(messages: readonly Message[]): string[] {
  let mark = "";
  return messages.map((message) => {
    mark = hashOf([mark, { ...message, toolName: null }]);
    return mark;
  });
}

/** An answer that was cut at the client's own limit is still an answer. */
function stoppedShort(result: RunResult | undefined): boolean {
  return result?.status === "aborted" || (result?.status === "blocked" && result.reason !== "output_limit");
}

function answersWaitingCall(news: readonly Message[], { batch }: SessionState): boolean {
  const waiting = new Set(batch?.calls.flatMap(({ call, result, started }) => (result || started ? [] : call.id)));
  return news.some((message) => message.role === "toolResult" && waiting.has(message.toolCallId));
}

/** A resume keeps what it is not given, so an option that the client has dropped is set back. */
function changesTo(stored: RunRequest, options: Turn["options"], defaultModel?: string): Turn["options"] {
  return {
    ...options,
    model: options.model ?? (stored.model && defaultModel),
    toolChoice: options.toolChoice ?? (stored.toolChoice && "auto"),
  };
}

function answersIn(news: readonly Message[]): Pick<TurnResume, "results" | "said"> {
  const results = news.filter((message) => message.role === "toolResult");
  if (results.length === 0) return {};
  const said = news.filter(({ role }) => role === "user").map(textOnly);
  const given = results.map(({ toolCallId, content }) => [toolCallId, textOf(content)]);
  return { results: Object.fromEntries(given), said: said.join("\n\n") };
}

function textOnly({ content }: Message): string {
  if (content.every((part) => part.type === "text")) return textOf(content);
  throw new KeelsonError(
    "usage",
    "In a session, a message that follows tool results can hold only text. Send images afterwards.",
  );
}
