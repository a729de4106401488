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
