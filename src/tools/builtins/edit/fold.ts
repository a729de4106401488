// Text with the differences that a model cannot see taken out, and the way back to the original.

export interface Folded {
  text: string;
  /** Where the character at `index` starts in the original. What was dropped before it is counted as its own. */
  originOf(index: number): number;
}

export interface Folding {
  /** Global. */
  pattern: RegExp;
  replace(found: string): string;
}

export const LINE_ENDS: Folding = { pattern: /\r\n/g, replace: () => "\n" };

const INVISIBLE = /[\p{Cf}\p{Variation_Selector}]/gu;
const LOOKALIKES: [RegExp, string][] = [
  [/[‘’‚‛′ʼ]/, "'"],
  [/[“”„‟″]/, '"'],
  [/[‐-―−]/, "-"],
  [/…/, "..."],
];

/** Also spaces at the ends of lines, invisible characters, other spaces, quotes and dashes, and accents saved apart. */
export const APPEARANCE: Folding = {
  pattern: /[\p{Zs}\t\p{Cf}\p{Variation_Selector}]+(?:\r?\n)?|\r\n|[‘’‚‛′ʼ“”„‟″‐-―−…]|\p{L}\p{Mn}{1,8}/gu,
  replace(found) {
    if (found === " ") return found;
    if (found.endsWith("\n")) return "\n";
    const plain = LOOKALIKES.find(([pattern]) => pattern.test(found))?.[1];
    return (
      plain ??
      found
        .replace(INVISIBLE, "")
        .replace(/\p{Zs}/gu, " ")
        .normalize("NFC")
    );
  },
};

export function fold(original: string, { pattern, replace }: Folding): Folded {
  /** From each index in `starts` on, the original is further along by the matching number in `shifts`. */
  const [starts, shifts] = [[0], [0]];
  let shift = 0;
  const text = original.replace(pattern, (found: string, at: number) => {
    const plain = replace(found);
    if (plain.length === found.length) return plain;
    starts.push(at - shift + Math.max(1, plain.length));
    shift += found.length - plain.length;
    shifts.push(shift);
    return plain;
  });
  return {
    text,
    originOf(index) {
      let [low, high] = [0, starts.length - 1];
      while (low < high) {
        const middle = Math.ceil((low + high) / 2);
        if ((starts[middle] ?? 0) <= index) low = middle;
        else high = middle - 1;
      }
      return Math.min(original.length, index + (shifts[low] ?? 0));
    },
  };
}
