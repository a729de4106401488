// A model that has collapsed repeats a character, a word or a paragraph exactly, until something stops it.

/** How many characters, and repeats, make a collapse. */
export const REPETITION_LIMITS = {
  /** The reply may yet come out of it and make its call, so it gets about 8,000 tokens to do so. */
  streaming: { chars: 32_000, repeats: 8 },
  /** The output limit ended it. */
  cut: { chars: 800, repeats: 4 },
  /** The model ended it. */
  ended: { chars: 2_000, repeats: 8 },
  /** In place of the others for rows of zeros, a file's content, or what the user asked to have repeated. */
  data: { chars: 128_000, repeats: 8 },
} as const;

export interface RepetitionContext {
  prompt?: string;
  /** The text is a call's arguments. */
  isArguments?: boolean;
}

const LONGEST_UNIT = 2_000;
/** The text is looked at once in so many characters, which keeps the cost a character small and fixed. */
const STRIDE = 1_000;
const PROBE = 200;
const ASKS_FOR_REPEATS =
  /\b(?:\d{2,9}|hundred|thousand) (?:times|copies|identical|lines|rows)\b|\brepeat\b|\d ?[遍次]/i;
const isCells = (unit: string): boolean =>
  /[\d|,]/.test(unit) && !/\p{L}{4}/u.test(unit.replace(/null|true|false|none/gi, ""));

/** Watches one stream of text in constant space. */
export class RepetitionWatch {
  readonly #context: RepetitionContext;
  #tail = "";
  #unread = "";
  #length = 0;
  /** The text so far ends in `#span` characters that repeat every `#period`. */
  #period = 0;
  #span = 0;

  constructor(context: RepetitionContext = {}) {
    this.#context = context;
  }

  /** Gives the unit that is being repeated, once the stream should be cut short. */
  push(delta: string): string | undefined {
    let unit: string | undefined;
    for (this.#unread += delta; this.#unread.length >= STRIDE; unit ??= this.#unitAt("streaming")) this.#read(STRIDE);
    return unit;
  }

  /** Gives the unit, if the whole text ends in a collapse. `cut`: the output limit ended it. */
  end(cut: boolean): string | undefined {
    this.#read(this.#unread.length);
    // A pattern from the first character to an end that the model chose is what it meant to write.
    return cut || this.#span < this.#length ? this.#unitAt(cut ? "cut" : "ended") : undefined;
  }

  #read(length: number): void {
    const text = this.#tail + this.#unread.slice(0, length);
    this.#unread = this.#unread.slice(length);
    this.#tail = text.slice(-2 * LONGEST_UNIT);
    this.#length += length;
    if (text.length < REPETITION_LIMITS.cut.chars) return;
    if (this.#period > 0 && spanOf(text, this.#period) >= length + this.#period) this.#span += length;
    else [this.#period, this.#span] = longestRun(text);
  }

  #unitAt(moment: "streaming" | "cut" | "ended"): string | undefined {
    const reaches = ({ chars, repeats }: { chars: number; repeats: number }): boolean =>
      this.#span >= Math.max(chars, repeats * this.#period);
    if (!reaches(REPETITION_LIMITS[moment])) return undefined;
    const unit = this.#tail.slice(-this.#period);
    const { prompt = "", isArguments } = this.#context;
    const isData = unit.trim() !== "" && (isArguments || isCells(unit) || ASKS_FOR_REPEATS.test(prompt));
    return !isData || reaches(REPETITION_LIMITS.data) ? unit : undefined;
  }
}

/** The period and length of the longest repeating end. A unit may itself hold repeats, so a few periods are tried. */
function longestRun(text: string): [period: number, span: number] {
  const start = text.length - PROBE;
  const probe = text.slice(start);
  let best: [number, number] = [0, 0];
  for (let at = start, tries = 0; tries < 8 && at > 0; tries++) {
    at = text.lastIndexOf(probe, at - 1);
    if (at < 0 || start - at > LONGEST_UNIT) break;
    const span = spanOf(text, start - at);
    if (span > best[1]) best = [start - at, span];
  }
  return best;
}

function spanOf(text: string, period: number): number {
  let at = text.length - 1;
  while (at >= period && text.charCodeAt(at) === text.charCodeAt(at - period)) at--;
  return text.length - 1 - at + period;
}
