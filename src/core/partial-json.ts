import { Allow, parse } from "partial-json";

/** A value is made anew from all the text, but only once that has grown by this share, so the work stays linear. */
const LEAST_GROWTH = 1 / 32;

/** Follows the text of a JSON object or array as it streams, and tells of each new state of its value. */
export class PartialJson {
  #text = "";
  #parsedLength = 0;
  #told = "";

  constructor(private readonly tell: (value: unknown) => void) {}

  push(delta: string): void {
    // A model may put a sentence or a code fence first.
    const start = this.#text === "" ? delta.search(/[{[]/) : 0;
    if (start >= 0) this.#text += delta.slice(start);
    if (this.#text.length >= this.#parsedLength * (1 + LEAST_GROWTH)) this.flush();
  }

  flush(): void {
    if (this.#text.length === this.#parsedLength) return;
    this.#parsedLength = this.#text.length;
    let value: unknown;
    let json: string;
    try {
      // Half a number would be another number.
      value = parse(this.#text, Allow.STR | Allow.COLLECTION);
      json = JSON.stringify(value);
    } catch {
      return;
    }
    if (json !== this.#told) this.tell(value);
    this.#told = json;
  }
}
