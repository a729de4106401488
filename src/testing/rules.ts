// What a strict provider demands of a request, whichever protocol carries it.
import { demand } from "./protocols/protocol.ts";
import type { Prompt, SeenMessage } from "./types.ts";

const TOOL_NAME = /^[A-Za-z0-9_-]{1,64}$/;
const ESCAPED_SURROGATE = /\\ud[89a-f]/i;
const TOKENS_PER_IMAGE = 800;
const TOKENS_PER_MESSAGE = 3;

function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  return typeof value !== "object" || value === null || Object.entries(value).flat().every(isWellFormed);
}

/** UTF-8 cannot carry half a character, so only an escape in the JSON can. */
export function checkUnicode(json: string, body: unknown): void {
  demand(!ESCAPED_SURROGATE.test(json) || isWellFormed(body), "The request body is not valid JSON: lone surrogate");
}

function checkPairing(messages: readonly SeenMessage[]): void {
  const used = new Set<string>();
  const open = new Set<string>();
  const unanswered = "An assistant message with 'tool_calls' must be followed by tool messages responding to each call";
  for (const { role, calls, callId = "" } of messages) {
    if (role === "tool") {
      demand(
        open.delete(callId),
        "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'",
      );
      continue;
    }
    demand(open.size === 0, unanswered);
    for (const { id } of calls) {
      demand(!used.has(id), `Duplicate tool call id '${id}': tool_use ids must be unique`);
      used.add(id);
      open.add(id);
    }
  }
  demand(open.size === 0, unanswered);
}

export function checkPrompt({ model, messages, tools, toolChoice }: Prompt): void {
  demand(model, "You must provide a model parameter");
  demand(messages.length > 0, "messages: at least one message is required");
  for (const { role, text, images, calls } of messages) {
    const isEmpty = role !== "tool" && images + calls.length === 0 && !text.trim();
    demand(!isEmpty, "messages: all messages must have non-empty content");
    for (const { name } of calls) demand(TOOL_NAME.test(name), `Invalid 'tool_calls[].function.name': '${name}'`);
  }
  checkPairing(messages);
  for (const name of tools) demand(TOOL_NAME.test(name), `Invalid 'tools[].name': '${name}'`);
  demand(new Set(tools).size === tools.length, "tools: Tool names must be unique");
  const isNamed = !["auto", "none", "required"].includes(toolChoice);
  demand(!isNamed || tools.includes(toolChoice), `tool_choice names '${toolChoice}', which is not among the tools`);
}

export function promptText({ system, messages }: Prompt): string {
  const lines = system ? [system] : [];
  for (const { text, calls } of messages) {
    if (text) lines.push(text);
    for (const { name, args } of calls) lines.push(`${name}(${JSON.stringify(args)})`);
  }
  return lines.join("\n");
}

/** Four bytes of UTF-8 to a token, which is near the truth for both English and Chinese. */
export function countTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}

export function countPromptTokens(text: string, messages: readonly SeenMessage[], toolDeclarations: unknown): number {
  const overhead = messages.reduce((sum, { images }) => sum + TOKENS_PER_MESSAGE + images * TOKENS_PER_IMAGE, 0);
  return countTokens(text) + countTokens(JSON.stringify(toolDeclarations) ?? "") + overhead;
}
