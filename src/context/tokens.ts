import { PDF } from "../core/files.ts";
import { type AttachedFile, isFile, isImage, isProviderTool, type Message } from "../core/messages.ts";

const PROSE_CHARS_PER_TOKEN = 4;
const DATA_CHARS_PER_TOKEN = 3;
/** Makes a Chinese character, with two extra UTF-8 bytes, a little over one token, and a Cyrillic one two thirds. */
const TOKENS_PER_EXTRA_BYTE = 0.42;
/** Providers scale images down, so their cost does not follow their bytes. */
const TOKENS_PER_IMAGE = 1_600;
const TOKENS_PER_PAGE = 1_000;
const BYTES_PER_PAGE = 50_000;
/** A long file is cut to fit the model, so a larger guess could rule out a request that would do. */
const MOST_FILE_TOKENS = 24_000;
const TOKENS_PER_PART = 8;

export function textTokens(text: string, charsPerToken: number = PROSE_CHARS_PER_TOKEN): number {
  return Math.ceil(pieceTokens(text, charsPerToken));
}

/** Not rounded, so that the pieces of a stream add up to the whole. */
export function pieceTokens(text: string, charsPerToken: number = PROSE_CHARS_PER_TOKEN): number {
  return text.length / charsPerToken + (Buffer.byteLength(text) - text.length) * TOKENS_PER_EXTRA_BYTE;
}

export function dataTokens(text: string): number {
  return textTokens(text, DATA_CHARS_PER_TOKEN);
}

export function messageTokens({ role, content }: Message): number {
  let tokens = 0;
  for (const part of content) {
    tokens += TOKENS_PER_PART;
    if (part.type === "image" || isImage(part)) tokens += TOKENS_PER_IMAGE;
    else if (isFile(part)) tokens += fileTokens(part.file);
    else if (part.type === "toolCall") tokens += dataTokens(part.name + JSON.stringify(part.arguments));
    else if (isProviderTool(part)) tokens += dataTokens(JSON.stringify(part.opaque ?? part.text));
    else tokens += role === "toolResult" ? dataTokens(part.text) : textTokens(part.text);
  }
  return tokens;
}

/** A guess that needs none of the file's bytes. */
function fileTokens({ mimeType, size = BYTES_PER_PAGE, pages = size / BYTES_PER_PAGE }: AttachedFile): number {
  const tokens = mimeType === PDF ? Math.ceil(pages) * TOKENS_PER_PAGE : size / DATA_CHARS_PER_TOKEN;
  return Math.min(Math.ceil(tokens), MOST_FILE_TOKENS);
}

/** The provider's own count of a prompt that held the first `messages` messages. */
export interface TokenAnchor {
  tokens: number;
  messages: number;
}

/** Starts from the provider's last count, so only the newest messages are estimated. */
export function estimatePrompt(
  messages: readonly Message[],
  anchor: TokenAnchor | undefined,
  fixedTokens: number,
): number {
  return messages
    .slice(anchor?.messages)
    .reduce((sum, message) => sum + messageTokens(message), anchor?.tokens ?? fixedTokens);
}

/** The most text that one tool result may put in the history: about a tenth of the window. */
export function maxResultChars(contextWindow: number): number {
  return Math.min(Math.max(Math.floor(contextWindow * 0.4), 1_000), 48_000);
}
