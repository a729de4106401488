import { parseJson } from "../../core/json.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids them in a string
const NEEDS_PARSING = /["\\\0-\x1f]/;

/**
 * Most events of a stream differ only in their text. A mould is what stands before and after that text in one of
 * them, and reads the others without parsing them, which is most of what a stream costs.
 */
export class Mould {
  private constructor(
    private readonly before: string,
    private readonly after: string,
  ) {}

  /** `undefined` unless `text` stands exactly once in the event, as the value of a field. */
  static of(event: string, text: string): Mould | undefined {
    const literal = JSON.stringify(text);
    const at = event.indexOf(literal);
    if (
      at !== event.lastIndexOf(literal) ||
      !/"(content|text|delta)": ?$/.test(event.slice(Math.max(0, at - 12), at))
    ) {
      return undefined;
    }
    return new Mould(event.slice(0, at + 1), event.slice(at + literal.length - 1));
  }

  /** The event's text, if the event is like the first in all else. */
  read(event: string): string | undefined {
    const { before, after } = this;
    const end = event.length - after.length;
    if (end < before.length || event.slice(end) !== after || event.slice(0, before.length) !== before) return undefined;
    const inner = event.slice(before.length, end);
    const text = NEEDS_PARSING.test(inner) ? parseJson(`"${inner}"`) : inner;
    return typeof text === "string" ? text : undefined;
  }
}
