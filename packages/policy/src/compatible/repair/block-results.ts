import { type Fields, fieldOf, isRecord, trimmed, without } from "../../values.ts";
import { normalizeMessageTextContent } from "../schemas/function-tools.ts";
import { blocksOf, isCallBlock, isResult, resultIdOf, unlessSame, withBlocks, withResultId } from "./blocks.ts";
import { UNKNOWN_OUTCOME } from "./options.ts";
import { idOf, type PairingFormat, pairResults, type Turn } from "./pairing.ts";

export interface MissingToolResult {
  role: "toolResult";
  toolCallId: string;
  toolName: string;
  content: { type: "text"; text: string }[];
  isError: true;
  timestamp: number;
}

export interface ResultPairingOptions<Added> {
  createMissingToolResult?: (call: { toolCallId: string; toolName: string }) => Added;
}

export interface ResultPairingReport<Message, Added> {
  messages: (Message | Added)[];
  added: Added[];
  droppedDuplicateCount: number;
  droppedOrphanCount: number;
  /** A result changed places with another message that was kept. */
  moved: boolean;
}

const BLOCKS: PairingFormat<Fields> = {
  callIds: (message) => callsOf(message).map((call) => idOf(call.id)),
  resultId: (message) => (isResult(message) ? resultIdOf(message) : undefined),
};

const TRANSIENT_ERROR =
  /rate[ _-]?limit|overload|too many requests|quota[ _]exceeded|timed[ _]out|timing out|time-?out|billing|insufficient[ _](balance|quota|credit)|try (again )?later/i;

/** Puts exactly one result directly behind each call, in call order. One that is missing is made up and says so. */
export function repairToolUseResultPairing<Message, Added = MissingToolResult>(
  messages: readonly Message[],
  options: ResultPairingOptions<Added> = {},
): ResultPairingReport<Message, NoInfer<Added>> {
  const { turns, orphans, duplicates } = pairResults(messages.filter(isRecord) as Fields[], BLOCKS);
  const createMissing = options.createMissingToolResult ?? missingResult;
  const repaired: unknown[] = [];
  const added: unknown[] = [];

  for (const turn of turns) {
    const calls = callsOf(turn.item);
    repaired.push(withUniqueIds(turn));
    turn.pairs.forEach(({ id, result }, at) => {
      const toolName = trimmed(calls[at]?.name) || "unknown";
      const answer = result
        ? withToolName(withResultId(result, id), toolName)
        : createMissing({ toolCallId: id, toolName });
      repaired.push(answer);
      if (!result) added.push(answer);
    });
  }
  return {
    messages: unlessSame(messages, repaired as Message[]),
    added: added as Added[],
    droppedDuplicateCount: duplicates,
    droppedOrphanCount: orphans,
    moved: isReordered(turns),
  };
}

export function sanitizeToolUseResultPairing<Message, Added = MissingToolResult>(
  messages: readonly Message[],
  options?: ResultPairingOptions<Added>,
): (Message | NoInfer<Added>)[] {
  return repairToolUseResultPairing(messages, options).messages;
}

/** Removes `details`, which a tool meant for the application and not for the model. */
export function stripToolResultDetails<Message>(messages: readonly Message[]): Message[] {
  const strip = (message: Message): Message =>
    isResult(message) && "details" in message ? (without(message, ["details"]) as Message) : message;
  return unlessSame(messages, messages.map(strip));
}

/** Drops failed assistant turns whose text only reports a passing fault, so that the model does not echo it. */
export function stripTransientErrorMessages<Message>(messages: readonly Message[]): Message[] {
  const isTransient = (message: Message): boolean =>
    fieldOf(message, "role") === "assistant" &&
    fieldOf(message, "stopReason") === "error" &&
    !blocksOf(message).some(isCallBlock) && // Without its calls, their results would be orphans.
    TRANSIENT_ERROR.test(normalizeMessageTextContent(fieldOf(message, "content")));
  return unlessSame(
    messages,
    messages.filter((message) => !isTransient(message)),
  );
}

function isAnswerable(block: unknown): block is Fields {
  return isCallBlock(block) && idOf(block.id) !== "";
}

function callsOf(message: Fields): Fields[] {
  return blocksOf(message).filter(isAnswerable);
}

function withUniqueIds({ item, pairs }: Turn<Fields>): Fields {
  let next = 0;
  const blocks = blocksOf(item).map((block) => {
    if (!isAnswerable(block)) return block;
    const id = pairs[next++]?.id;
    return block.id === id ? block : { ...block, id };
  });
  return withBlocks(item, blocks);
}

function withToolName(result: Fields, toolName: string): Fields {
  return trimmed(result.toolName) ? result : { ...result, toolName };
}

function missingResult(call: { toolCallId: string; toolName: string }): MissingToolResult {
  return {
    role: "toolResult",
    ...call,
    content: [{ type: "text", text: UNKNOWN_OUTCOME }],
    isError: true,
    timestamp: 0,
  };
}

function isReordered(turns: Turn<Fields>[]): boolean {
  let previous = -1;
  for (const { index, pairs } of turns) {
    if (index < previous) return true;
    previous = index;
    for (const { resultIndex = previous } of pairs) {
      if (resultIndex < previous) return true;
      previous = resultIndex;
    }
  }
  return false;
}
