// What a chat request means for its session. Its client holds the conversation, and after a failure sends it again.

import { KeelsonError } from "../../core/errors.ts";
import { fingerprint } from "../../core/hash.ts";
import { canonicalJson } from "../../core/json.ts";
import { attachmentsOf, type Content, isFile, type Message, textContent, textOf } from "../../core/messages.ts";
import type { SessionState } from "../../loop/state/state.ts";
import { openWaits } from "../../loop/state/waits.ts";
import { type Job, type JobInput, type JobResume, labelOf } from "../../store/inbox.ts";
import { isEndOf } from "./shown.ts";

export interface ChatRequest {
  /** Its `history` ends with user messages or tool results. */
  input: JobInput;
  hasKey: boolean;
  /** The client says that it has sent this before. */
  isRetry: boolean;
}

/** A session, as a chat request finds it. */
export interface ChatSession {
  state?: SessionState;
  /** The whole conversation, compacted turns included, if the request has earlier messages to compare with it. */
  conversation?: readonly Message[];
  /** Whether it has an open job. */
  isBusy: boolean;
  /** The last of those, or else the job of the journal's last run. */
  latest?: Job;
  /** The job that the request's idempotency key has made. */
  keyed?: Job;
  defaultModel?: string;
}

export type ChatMove =
  | { kind: "start"; asked: string; input: JobInput }
  | { kind: "resume"; asked: string; runId: string; resume: JobResume }
  | { kind: "follow"; job: Job };

export function planChat({ input, hasKey, isRetry }: ChatRequest, session: ChatSession): ChatMove {
  const { history = [] } = input;
  const { state, isBusy, latest, keyed } = session;
  // The session has everything up to its last reply, unless the client has edited or compacted that.
  const earlier = earlierIn(history);
  const news = history.slice(earlier.length);
  const isEdited = session.conversation !== undefined && !isEndOf(session.conversation, earlier);
  const marks = marksOf(news);
  const asked = marks.at(-1) ?? "";
  const start = (messages: Message[]): ChatMove => ({ kind: "start", asked, input: { ...input, history: messages } });
  const startOver: ChatMove = { kind: "start", asked, input: { ...input, replacesHistory: true } };
  const resume = (stopped: SessionState): ChatMove => ({
    kind: "resume",
    asked,
    runId: stopped.run.id,
    resume: { ...changesTo(stopped, input, session.defaultModel), ...answersIn(news, asked) },
  });
  const canResume = (job: Job | undefined): boolean =>
    !isBusy && job !== undefined && job.runId === state?.run.id && !!state.run.prompted && stoppedShort(job);
  const repeat = (job: Job): ChatMove => (state && canResume(job) ? resume(state) : { kind: "follow", job });

  if (keyed) return keyed.turn?.asked === asked ? repeat(keyed) : { kind: "follow", job: keyed };
  if (!state && !isBusy) return start(history);
  if (state && !isBusy && answersWaitingCall(news, state)) return isEdited ? startOver : resume(state);

  // How many of the new messages the latest run was given.
  const heard = marks.indexOf(latest?.turn?.asked ?? "") + 1;
  const hasResults = news.some(isResult);
  if (latest && heard === news.length) {
    // A user may say the same thing twice, but only once the first has its answer.
    const isUnanswered = isBusy || canResume(latest) || labelOf(latest)?.status === "paused";
    const isRetried = isRetry && !stoppedShort(latest);
    if (hasResults || (!hasKey && (isUnanswered || isRetried))) return repeat(latest);
  }
  const goesOn = heard > 0 && heard < news.length;
  if (goesOn && (hasResults || canResume(latest))) return start(news.slice(heard));
  if (isEdited && !goesOn) return startOver;
  if (!news.every(isResult)) return start(news);
  throw new KeelsonError("usage", "No call in the session waits for these tool results. Send a user message.");
}

export function earlierIn(history: readonly Message[]): Message[] {
  return history.slice(0, history.findLastIndex(({ role }) => role === "assistant") + 1);
}

const isResult = ({ role }: Message): boolean => role === "toolResult";

/** For each message, a hash of it and of those before it. A tool's name is left out, as not every client sends it. */
function marksOf(messages: readonly Message[]): string[] {
  let mark = "";
  return messages.map((message) => {
    mark = fingerprint(canonicalJson([mark, { ...message, toolName: null }]), 64);
    return mark;
  });
}

/** An answer that was cut at the client's own limit is still an answer. */
function stoppedShort(job: Job): boolean {
  const label = labelOf(job);
  return label?.status === "aborted" || (label?.status === "blocked" && label.reason !== "output_limit");
}

function answersWaitingCall(news: readonly Message[], state: SessionState): boolean {
  const unstarted = state.batch?.calls.flatMap(({ call, result, started }) => (result || started ? [] : call.id)) ?? [];
  const waiting = new Set([...unstarted, ...openWaits(state).map(({ callId }) => callId)]);
  return news.some((message) => message.role === "toolResult" && waiting.has(message.toolCallId));
}

/** A resume keeps what it is not given, so an option that the client has dropped is set back. It stays the same run. */
function changesTo({ run }: SessionState, input: JobInput, defaultModel?: string): JobResume {
  const { prompt, history, mode, whilePaused, agent, tenant, caller, context, ...options } = input;
  const model = options.model ?? (run.request.agent ? undefined : run.request.model && defaultModel);
  const toolChoice = options.toolChoice ?? (run.request.toolChoice && "auto");
  return { ...options, ...(model && { model }), ...(toolChoice && { toolChoice }), resumes: run.resumes };
}

/** A stored result is text, so its images and files follow it in a message. */
function answersIn(news: readonly Message[], id: string): Pick<JobResume, "results" | "messages"> {
  const results = news.filter((message) => message.role === "toolResult");
  if (results.length === 0) return {};
  const said = news.filter((message) => message.role === "user");
  const words = said.map(({ content }) => wordsIn(content)).filter(Boolean);
  const content = [
    ...results.flatMap(({ content }) => attachmentsOf(content)),
    ...(words.length > 0 ? textContent(words.join("\n\n")) : []),
    ...said.flatMap(({ content }) => attachmentsOf(content)),
  ];
  return {
    results: Object.fromEntries(results.map(({ toolCallId, content }) => [toolCallId, wordsIn(content)])),
    messages: content.length > 0 ? [{ id, content }] : [],
  };
}

const wordsIn = (content: Content): string => textOf(content.filter((part) => !isFile(part)));
