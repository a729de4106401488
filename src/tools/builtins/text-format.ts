// How a text file is saved, so that it can be read as a clean one and written back as it was.
import { TextDecoder } from "@exodus/bytes/encoding-lite.js";
import { windows1252fromString } from "@exodus/bytes/single-byte.js";
import { encodingOf, type TextEncoding } from "../../core/decode.ts";

export interface TextFormat {
  encoding: TextEncoding;
  hasBom: boolean;
  lineEnd: "\n" | "\r\n";
}

export const PLAIN_TEXT: TextFormat = { encoding: "utf-8", hasBom: false, lineEnd: "\n" };

/** How much of a file is enough to tell its format. */
export const SAMPLE_BYTES = 64 * 1024;

/** From the start of a file, or all of it. `undefined` means that it is not text. */
export function detectFormat(bytes: Uint8Array): TextFormat | undefined {
  // A sample may end inside a character.
  const end = bytes.length === SAMPLE_BYTES ? bytes.findLastIndex((byte) => byte < 0x80) + 1 : bytes.length;
  const encoding = encodingOf(bytes.subarray(0, end));
  const text = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes, { stream: true });
  if (text.includes("\0")) return undefined;
  return {
    encoding,
    hasBom: text.startsWith("\ufeff"),
    lineEnd: countOf(text, "\r\n") * 2 > countOf(text, "\n") ? "\r\n" : "\n",
  };
}

/** Decodes a file piece by piece, without its byte order mark. Call it with nothing after the last piece. */
export function decoderFor({ encoding }: TextFormat): (bytes?: Uint8Array) => string {
  const decoder = new TextDecoder(encoding);
  return (bytes) => decoder.decode(bytes, { stream: bytes !== undefined });
}

/** `undefined` when the encoding lacks one of the characters. */
export function encodeText(text: string, { encoding, hasBom }: TextFormat): Buffer | undefined {
  const marked = hasBom && !text.startsWith("\ufeff") ? `\ufeff${text}` : text;
  if (encoding === "windows-1252") return encodeLegacy(text);
  return encoding === "utf-16be" ? Buffer.from(marked, "utf16le").swap16() : Buffer.from(marked, encoding);
}

function encodeLegacy(text: string): Buffer | undefined {
  try {
    return Buffer.from(windows1252fromString(text));
  } catch {
    return undefined;
  }
}

export function withLineEnds(text: string, lineEnd: TextFormat["lineEnd"]): string {
  return lineEnd === "\n" ? text.replaceAll("\r\n", "\n") : text.replace(/\r?\n/g, lineEnd);
}

function countOf(text: string, piece: string): number {
  let count = 0;
  for (let at = text.indexOf(piece); at >= 0; at = text.indexOf(piece, at + 1)) count++;
  return count;
}
