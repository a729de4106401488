// Values as people paste them and files as editors save them.

import { decodeText } from "../core/decode.ts";
import { homedir, resolve } from "../core/node.ts";
import { parseAddress } from "../providers/base-url.ts";

const INVISIBLE = /[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g;
const WRAPPED = /^["'`“”‘’<](.*)["'`“”‘’>]$/s;

/** Without invisible characters, or the spaces and quotes around it. */
export function unwrap(text: string): string {
  return text.replace(INVISIBLE, "").trim().replace(WRAPPED, "$1").trim();
}

/** `undefined` for a key that no HTTP header can carry. */
export function cleanKey(text: string): string | undefined {
  const key = unwrap(unwrap(text).replace(/^(authorization:\s*)?bearer\s+/i, "")).replace(/\s*[\r\n]\s*/g, "");
  return /^[ -~]+$/.test(key) ? key : undefined;
}

/** The keys in a variable: separated by commas, semicolons or white space, or written as a JSON list. */
export function splitKeys(text: string): string[] {
  const keys = text.replace(INVISIBLE, "").replace(/\bbearer\s/gi, " ");
  return keys.split(/[\s,;"'`“”‘’<>[\]]+/).filter(Boolean);
}

export function cleanUrl(text: string): string | undefined {
  return parseAddress(unwrap(text))?.href;
}

/** An absolute path. `~` is the home folder, even where no shell has expanded it. */
export function cleanPath(text: string, base = "."): string {
  const path = unwrap(text);
  return /^~($|[\\/])/.test(path) ? resolve(homedir(), path.slice(2)) : resolve(base, path);
}

/** Text with LF line ends, and without an end-of-file mark. */
export function savedText(bytes: Uint8Array): string {
  const text = decodeText(bytes);
  let end = text.length;
  while (text[end - 1] === "\0" || text[end - 1] === "\x1a") end--;
  return text.slice(0, end).replace(/\r+\n?/g, "\n");
}
