const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

/** At most the first `length` code units, never ending inside a character. */
export function headOf(text: string, length: number): string {
  return text.slice(0, isLowSurrogate(text.charCodeAt(length)) ? Math.max(0, length - 1) : length);
}

/** At most the last `length` code units, never starting inside a character. */
export function tailOf(text: string, length: number): string {
  const start = Math.max(0, text.length - length);
  return text.slice(isLowSurrogate(text.charCodeAt(start)) ? start + 1 : start);
}

/** Keeps about `length` code units: the head and the tail, with a mark between them. */
export function clipMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.floor(length / 2);
  return `${headOf(text, half)} […] ${tailOf(text, half)}`;
}

export type TextEncoding = "utf-8" | "utf-16le" | "utf-16be";

/** From the byte order mark, or from the zero bytes that ASCII leaves in UTF-16 without one. */
export function detectEncoding(bytes: Uint8Array): TextEncoding {
  const [a, b, c, d] = bytes;
  if ((a === 0xff && b === 0xfe) || (a && b === 0 && c && d === 0)) return "utf-16le";
  if ((a === 0xfe && b === 0xff) || (a === 0 && b && c === 0 && d)) return "utf-16be";
  return "utf-8";
}

/** Reads a text file however it was saved, without its byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(detectEncoding(bytes)).decode(bytes);
}
