import { type Fields, isRecord, listOf, trimmed } from "../../values.ts";
import { blocksOf, isCallBlock, keepUnlessEmptied, unlessSame } from "./blocks.ts";
import { idOf } from "./pairing.ts";

export interface ToolCallInputOptions {
  /** When it lists any, calls to other tools are dropped. Case is ignored. */
  allowedToolNames?: Iterable<string>;
}

export interface ToolCallInputReport<Message> {
  messages: Message[];
  droppedToolCalls: number;
  droppedAssistantMessages: number;
}

const TOOL_NAME = /^[\w-]{1,64}$/;

/** OpenClaw's tool for starting a sub-agent. Its attachments are whole files, which are kept out of a replay. */
const SPAWN_TOOL = "sessions_spawn";
const REDACTED = "__OPENCLAW_REDACTED__";

/** Drops calls that no provider would take back: no id, no arguments, or a name that is not valid. */
export function repairToolCallInputs<Message>(
  messages: readonly Message[],
  options: ToolCallInputOptions = {},
): ToolCallInputReport<Message> {
  const allowed = new Set(Array.from(options.allowedToolNames ?? [], (name) => trimmed(name).toLowerCase()));
  allowed.delete("");
  const records = messages.filter(isRecord);
  let droppedToolCalls = 0;

  const repaired = records.flatMap((message) => {
    const blocks = blocksOf(message);
    const kept = blocks.filter((block) => !isCallBlock(block) || isValidCall(block, allowed));
    droppedToolCalls += blocks.length - kept.length;
    return keepUnlessEmptied(
      message,
      kept.map((block) => (isCallBlock(block) ? cleanCall(block) : block)),
    );
  });
  return {
    messages: unlessSame(messages, repaired),
    droppedToolCalls,
    droppedAssistantMessages: records.length - repaired.length,
  };
}

export function sanitizeToolCallInputs<Message>(
  messages: readonly Message[],
  options?: ToolCallInputOptions,
): Message[] {
  return repairToolCallInputs(messages, options).messages;
}

function isValidCall(call: Fields, allowed: ReadonlySet<string>): boolean {
  const name = trimmed(call.name);
  if (!idOf(call.id) || (call.input ?? call.arguments) == null || !TOOL_NAME.test(name)) return false;
  return allowed.size === 0 || allowed.has(name.toLowerCase());
}

function cleanCall(call: Fields): Fields {
  const name = trimmed(call.name);
  const named = name === call.name ? call : { ...call, name };
  return name.toLowerCase() === SPAWN_TOOL ? ["input", "arguments"].reduce(redactAttachments, named) : named;
}

function redactAttachments(call: Fields, field: string): Fields {
  const input = call[field];
  if (!isRecord(input) || !listOf(input.attachments).some(hasContent)) return call;
  const attachments = listOf(input.attachments).map((file) =>
    hasContent(file) ? { ...file, content: REDACTED } : file,
  );
  return { ...call, [field]: { ...input, attachments } };
}

function hasContent(attachment: unknown): attachment is Fields {
  return isRecord(attachment) && "content" in attachment && attachment.content !== REDACTED;
}
