// Histories in the format of OpenAI's chat completions.
import { type Fields, fieldOf, isRecord, listOf, toolNameOf, trimmed, without } from "../../values.ts";
import { DEFAULT_PLACEHOLDER, isForcedStop, type RepairCounts, type RepairOptions } from "./options.ts";
import { answeredPairs, idOf, type PairingFormat, pairResults, type Turn } from "./pairing.ts";

export interface PlaceholderToolMessage {
  role: "tool";
  tool_call_id: string;
  content: string;
}

/** Other places where SDKs leave a copy of a message's calls. */
const CALL_METADATA = ["function_call", "raw_tool_calls", "toolCalls", "functionCall", "rawToolCalls"];

const CHAT: PairingFormat<Fields> = {
  callIds: (message) => callsOf(message).map((call) => idOf(call.id)),
  resultId: (message) => (message.role === "tool" ? idOf(message.tool_call_id) : undefined),
};

/** Makes a history that a strict provider accepts. A call with no result gets a placeholder, unless the stop was forced. */
export function repairOpenAiChatConversation<Message>(
  messages: readonly Message[],
  options: RepairOptions = {},
): (Message | PlaceholderToolMessage)[] {
  return repairChat(messages, options).messages as Message[];
}

/** As `repairOpenAiChatConversation`, but it only removes: a call with no result is dropped. */
export function sanitizeOpenAiChatMessages<Message>(messages: readonly Message[]): Message[] {
  const { turns } = pairResults(withValidCalls(messages), CHAT);
  return tidy(turns.flatMap((turn) => [answeredOnly(turn), ...resultsOf(turn)])) as Message[];
}

/** After a forced stop, removes the calls that have no result. Finished calls stay. */
export function stripForcedStopAssistantToolMetadata<Message>(
  messages: readonly Message[],
  options: RepairOptions = {},
): Message[] {
  if (!isForcedStop(options)) return [...messages];
  const stripped = messages.filter(isRecord) as Fields[];
  for (const turn of pairResults(stripped, CHAT).turns) {
    const answered = callsOf(turn.item).filter((_, at) => turn.pairs[at]?.result);
    stripped[turn.index] = withoutStrayMetadata(withCalls(turn.item, answered), stripped[turn.index + 1]);
  }
  return stripped as Message[];
}

/** Adds a placeholder behind each call that has no result, and changes nothing else. */
export function injectDanglingToolCallPlaceholders<Message>(
  messages: readonly Message[],
  options: RepairOptions = {},
): (Message | PlaceholderToolMessage)[] {
  const records = messages.filter(isRecord) as Fields[];
  const turns = new Map(pairResults(records, CHAT).turns.map((turn) => [turn.index, turn]));
  return records.flatMap((message, index) => {
    const pairs = turns.get(index)?.pairs ?? [];
    const ids = CHAT.callIds(message);
    const answered = new Set(ids.filter((_, at) => pairs[at]?.result));
    const missing = new Set(ids.filter((id) => id !== "" && !answered.has(id)));
    return [message, ...Array.from(missing, (id) => placeholder(id, options))];
  }) as Message[];
}

/** For providers that refuse an assistant message without `reasoning_content` while thinking is on. */
export function ensureAssistantReasoningContent<Message>(messages: readonly Message[], fallback = ""): Message[] {
  return messages.map((message) =>
    isRecord(message) && message.role === "assistant" && message.reasoning_content === undefined
      ? { ...message, reasoning_content: fallback }
      : message,
  );
}

export function repairChat(
  messages: readonly unknown[],
  options: RepairOptions,
): RepairCounts & { messages: Fields[] } {
  const { turns, orphans, duplicates } = pairResults(withValidCalls(messages), CHAT);
  const forced = isForcedStop(options);
  const counts = { droppedResults: orphans + duplicates, strippedCalls: 0, placeholders: 0 };

  const repaired = turns.flatMap((turn, at) => {
    const unanswered = turn.pairs.filter((pair) => !pair.result);
    if (!forced) {
      counts.placeholders += unanswered.length;
      const placeholders = unanswered.map((pair) => placeholder(pair.id, options));
      return [withCalls(turn.item, uniqueCalls(turn)), ...placeholders, ...resultsOf(turn)];
    }
    const answered = answeredOnly(turn);
    const stripped = withoutStrayMetadata(answered, turns[at + 1]?.item);
    counts.strippedCalls += unanswered.length || Number(stripped !== answered);
    return [stripped, ...resultsOf(turn)];
  });
  return { ...counts, messages: tidy(repaired) };
}

function callsOf(message: Fields): Fields[] {
  return message.role === "assistant" ? listOf(message.tool_calls).filter(isRecord) : [];
}

/** The same message when nothing changes. Providers refuse an empty `tool_calls`, so the key goes with the last call. */
function withCalls(message: Fields, calls: Fields[]): Fields {
  if (message.role !== "assistant" || message.tool_calls == null) return message;
  if (calls.length === 0) return without(message, ["tool_calls"]);
  const before = listOf(message.tool_calls);
  const same = before.length === calls.length && calls.every((call, at) => call === before[at]);
  return same ? message : { ...message, tool_calls: calls };
}

function withValidCalls(messages: readonly unknown[]): Fields[] {
  // A custom tool's call has its name under `custom`.
  const isValid = (call: Fields): boolean =>
    idOf(call.id) !== "" && (toolNameOf(call) || toolNameOf(call.custom)) !== "";
  return messages.filter(isRecord).map((message) => withCalls(message, callsOf(message).filter(isValid)));
}

function uniqueCalls({ item, pairs }: Turn<Fields>): Fields[] {
  return callsOf(item).map((call, at) => (call.id === pairs[at]?.id ? call : { ...call, id: pairs[at]?.id }));
}

function answeredOnly(turn: Turn<Fields>): Fields {
  return withCalls(
    turn.item,
    uniqueCalls(turn).filter((_, at) => turn.pairs[at]?.result),
  );
}

function resultsOf(turn: Turn<Fields>): Fields[] {
  return answeredPairs(turn.pairs).map(({ id, result }) =>
    result.tool_call_id === id ? result : { ...result, tool_call_id: id },
  );
}

function withoutStrayMetadata(message: Fields, next: Fields | undefined): Fields {
  // The older `function_call` is answered by a message with the role "function".
  if (message.role !== "assistant" || next?.role === "function") return message;
  return CALL_METADATA.some((key) => key in message) ? without(message, CALL_METADATA) : message;
}

function placeholder(id: string, options: RepairOptions): Fields {
  return { role: "tool", tool_call_id: id, content: options.placeholderToolResult ?? DEFAULT_PLACEHOLDER };
}

/** Drops assistant messages with nothing in them, and joins the user messages that are then side by side. */
function tidy(messages: Fields[]): Fields[] {
  const runs: [Fields, ...Fields[]][] = [];
  for (const message of messages) {
    if (isEmptyAssistant(message)) continue;
    const run = runs.at(-1);
    if (message.role === "user" && run?.[0].role === "user") run.push(message);
    else runs.push([message]);
  }
  return runs.map((run) => (run.length === 1 ? run[0] : { ...run[0], content: run.flatMap(partsOf) }));
}

function isEmptyAssistant(message: Fields): boolean {
  if (message.role !== "assistant" || message.tool_calls || message.function_call) return false;
  if (message.refusal || fieldOf(message.audio, "id")) return false;
  return !trimmed(message.content) && !isRecord(message.content) && listOf(message.content).length === 0;
}

function partsOf({ content }: Fields): readonly unknown[] {
  if (typeof content === "string") return content === "" ? [] : [{ type: "text", text: content }];
  return isRecord(content) ? [content] : listOf(content);
}
