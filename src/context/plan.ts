import { type CutInput, chooseCompactionCut } from "@keelson/policy";
import { type Message, textContent, type UserMessage } from "../core/messages.ts";
import { messageTokens } from "./tokens.ts";

export interface CompactionPlan {
  /** The messages to summarise. */
  old: Message[];
  /** What the user said in this run. */
  requests: UserMessage[];
  keep: number;
  /** The tokens of `old` that would not simply come back. */
  reducibleTokens: number;
}

export interface PlanInput extends Omit<CutInput, "messages"> {
  messages: readonly Message[];
  runId: string | undefined;
  /** Reported tokens for each estimated one. */
  scale: number;
}

/** `undefined` when there is nothing to compact. */
export function planCompaction({ messages, runId, scale, ...limits }: PlanInput): CompactionPlan | undefined {
  const lastAnswer = messages.findLastIndex(
    ({ role, content }) => role === "assistant" && content.every(({ type }) => type !== "toolCall"),
  );
  const isRequest = (message: Message): message is UserMessage =>
    message.role === "user" &&
    runId !== undefined &&
    message.runId === runId &&
    (!message.whileWaiting || messages.includes(message, lastAnswer + 1));
  const isReducible = (message: Message): boolean => message.role !== "user" || !(message.note || isRequest(message));
  const sized = messages.map((message) => ({ role: message.role, tokens: messageTokens(message) * scale, message }));

  let cut = chooseCompactionCut({ ...limits, messages: sized });
  // Under pressure something must go, even if it is the newest turn.
  if (limits.pressure && !messages.slice(0, cut).some(isReducible)) cut = messages.length;
  // Calls that still wait for their results stay.
  const last = messages.at(-1);
  if (last?.content.some((part) => part.type === "toolCall")) cut = Math.min(cut, messages.length - 1);

  const reducible = sized.slice(0, cut).filter(({ message }) => isReducible(message));
  if (reducible.length === 0) return undefined;
  return {
    old: messages.slice(0, cut),
    requests: messages.filter(isRequest),
    keep: messages.length - cut,
    reducibleTokens: reducible.reduce((sum, { tokens }) => sum + tokens, 0),
  };
}

export const SUMMARY_HEADING =
  "The conversation so far was too long, and its older part was replaced by this record:\n\n";
const GO_ON =
  "Work on the request above is under way. Go on from where the record and any later messages leave off. " +
  "Do not start again, and do not repeat an action that was already taken.";

const FINISHED = "The request above was carried out, as the record and any later messages show.";

/** What stands in for the old messages: the summary, then the user's own words. */
export function replacementFor({ old, requests }: CompactionPlan, summary: string, finished: boolean): UserMessage[] {
  const record: UserMessage = { role: "user", note: "summary", content: textContent(SUMMARY_HEADING + summary) };
  const carried = requests.filter((request) => old.includes(request));
  if (carried.length === 0) return [record];
  return [record, ...carried, { role: "user", note: "instruction", content: textContent(finished ? FINISHED : GO_ON) }];
}
