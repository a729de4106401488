// The one place where the bytes of a file, a pipe or a request become text.

import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { isUtf8 } from "./node.ts";

export type TextEncoding = "utf-8" | "utf-16le" | "utf-16be" | "windows-1252";

/** Reads text however it was saved, without its byte order mark. */
export function decodeText(bytes: Uint8Array, encoding: string = encodingOf(bytes)): string {
  const decoder = new TextDecoder(encoding);
  // In one go, Node 20 would take Windows-1252 for Latin-1.
  return decoder.decode(bytes, { stream: decoder.encoding === "windows-1252" });
}

/** For a caller that reads in pieces, or writes the file back as it was. */
export function encodingOf(bytes: Uint8Array): TextEncoding {
  return getBOMEncoding(bytes) ?? unmarkedEncoding(bytes);
}

/** Version 0.1 read UTF-16 and Windows-1252 without a mark. Charset detectors take short texts in them for others. */
function unmarkedEncoding(bytes: Uint8Array): TextEncoding {
  const [a, b, c, d] = bytes;
  if (a && b === 0 && c && d === 0) return "utf-16le";
  if (a === 0 && b && c === 0 && d) return "utf-16be";
  if (isUtf8(bytes)) return "utf-8";
  // UTF-8 that a crash has cut is not valid either, but its whole characters outnumber the broken ones.
  const beyondAscii = new TextDecoder().decode(bytes).replace(/\p{ASCII}+/gu, "");
  return beyondAscii.replaceAll("\ufffd", "").length * 2 >= beyondAscii.length ? "utf-8" : "windows-1252";
}
