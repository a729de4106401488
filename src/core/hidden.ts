/** Characters that draw nothing, pass for a space or reorder their neighbours. Tab and line feed are left alone. */
const HIDDEN = /((?![ \t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** Visible text at even indexes, and one hidden character at each odd one. */
export function splitHidden(text: string): string[] {
  return text.split(HIDDEN);
}

export function countHidden(text: string): number {
  return (splitHidden(text).length - 1) / 2;
}

export function codePointOf(char: string): string {
  return `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}
