import { splitHidden } from "../../core/hidden.ts";

/** Spells out what would be invisible, for text that a person must see exactly. */
export function showControls(text: string): string {
  const spelt = (char: string): string =>
    char.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return splitHidden(text)
    .map((piece, index) => (index % 2 === 0 ? piece : spelt(piece)))
    .join("");
}
