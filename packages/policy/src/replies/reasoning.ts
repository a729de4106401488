import { isQuoted, MOST_LOOKS } from "./quoting.ts";
import { REASONING_TAGS, type ReasoningTags } from "./reasoning-tags.ts";

/** `retract`: a closing tag has shown that the text given so far, which it holds, was reasoning. */
export interface ReplyPiece {
  type: "text" | "reasoning" | "retract";
  text: string;
}

export interface SplitContext {
  /** What the user and the system prompt say. A tag that they name may be part of the answer. */
  prompt?: string;
  /** The answer so far, when this reply continues one. */
  before?: string;
  /** This model has been seen to close reasoning that it did not open. */
  opensInReasoning?: boolean;
}

const TAGS = REASONING_TAGS.flatMap(({ open, close, closesAlone }) => [open ?? [], closesAlone ? close : []].flat());
const TAG_START = /[<[◁]/g;
/** "<think> tags are…", "</think>, and then…". */
const TALKED_ABOUT = /^(?:['"”),;]|\.(?!\.)| (?:tags?|tokens?|blocks?|and|or|is|opens|closes|marks|starts|ends) )/;
const LOOKAHEAD = 8;

/** Parts reasoning in tags from the answer as the text streams. How the text is cut into deltas makes no difference. */
export class ReasoningSplitter {
  readonly #context: SplitContext;
  /** What cannot be given out yet, as it may be the start of a tag. */
  #held = "";
  #answer = "";
  #inside: ReasoningTags | undefined;
  #last: ReasoningTags | undefined;
  /** Those whose opening tag stayed in the answer, so that their closing tag stays too. */
  readonly #mentioned = new Set<ReasoningTags>();
  #looks = 0;

  constructor(context: SplitContext = {}) {
    this.#context = context;
  }

  /** `isLast` gives out whatever was held back. */
  push(delta: string, isLast = false): ReplyPiece[] {
    // Nearly every delta is plain words in the middle of an answer.
    if (this.#answer !== "" && this.#held === "" && !this.#inside && delta !== "" && delta.search(TAG_START) < 0) {
      this.#answer += delta;
      return [{ type: "text", text: delta }];
    }
    const pieces: ReplyPiece[] = [];
    this.#held += delta;
    while (this.#inside ? this.#readReasoning(this.#inside, pieces, isLast) : this.#readAnswer(pieces, isLast));
    return pieces;
  }

  /** Like `#readAnswer`, true when it has passed a tag and there may be more to read. */
  #readReasoning({ close }: ReasoningTags, pieces: ReplyPiece[], isLast: boolean): boolean {
    const held = this.#held;
    const at = held.indexOf(close);
    const mayStart = isLast ? -1 : held.indexOf(close.charAt(0), held.length - close.length + 1);
    const text = this.#take(at >= 0 ? at : mayStart >= 0 ? mayStart : held.length);
    if (text) pieces.push({ type: "reasoning", text });
    if (at < 0) return false;
    this.#take(close.length);
    this.#inside = undefined;
    return true;
  }

  #readAnswer(pieces: ReplyPiece[], isLast: boolean): boolean {
    const held = this.#held;
    const wrappers = this.#last?.wrappers ?? [];
    TAG_START.lastIndex = 0;
    for (let found = TAG_START.exec(held); found && this.#looks < MOST_LOOKS; found = TAG_START.exec(held)) {
      const rest = held.slice(found.index, found.index + 64);
      const tag = TAGS.find((known) => rest.startsWith(known)) ?? wrappers.find((known) => rest.startsWith(known));
      const mayGrow = (known: string): boolean => known.startsWith(rest);
      const isUnsure =
        !isLast && (tag ? rest.length < tag.length + LOOKAHEAD : TAGS.some(mayGrow) || wrappers.some(mayGrow));
      if (!tag && !isUnsure) continue;
      this.#say(this.#take(found.index), pieces);
      if (!tag || isUnsure) return false;
      this.#take(tag.length);
      if (!wrappers.includes(tag)) this.#readTag(tag, pieces);
      return true;
    }
    this.#say(this.#take(held.length), pieces);
    return false;
  }

  #readTag(tag: string, pieces: ReplyPiece[]): void {
    const tags = REASONING_TAGS.find(({ open, close }) => tag === open || tag === close) as ReasoningTags;
    const opens = tag === tags.open;
    if (!this.#marksReasoning(tags, opens)) {
      this.#looks += 1;
      if (opens) this.#mentioned.add(tags);
      this.#say(tag, pieces);
      return;
    }
    this.#last = tags;
    if (opens) this.#inside = tags;
    if (opens && this.#answer.trim() !== "") this.#looks += 1;
    else if (this.#answer !== "") {
      pieces.push({ type: "retract", text: this.#answer });
      this.#answer = "";
    }
  }

  #marksReasoning(tags: ReasoningTags, opens: boolean): boolean {
    const { prompt = "", opensInReasoning } = this.#context;
    // Such a model thinks afresh before it goes on, whatever the answer was in the middle of.
    const before = opensInReasoning && !this.#last ? "" : (this.#context.before ?? "");
    const isNamed = prompt.includes(tags.close) || prompt.includes(tags.open ?? tags.close);
    if (TALKED_ABOUT.test(this.#held.slice(0, LOOKAHEAD)) || (tags.ordinary && isNamed)) return false;
    if (this.#answer.trim() === "" && (opens || !before)) return true;
    const said = before + this.#answer;
    if (isNamed || isQuoted(said)) return false;
    const afterSentence = /[\n.!?。] ?$/.test(said.slice(-2));
    if (opens) return afterSentence && !tags.ordinary;
    return !before && !this.#mentioned.has(tags) && (afterSentence || /[^\s'(]/.test(said.slice(-1)));
  }

  #say(given: string, pieces: ReplyPiece[]): void {
    // The blank lines after reasoning belong to its markup.
    const blank = this.#context.before ? /^\n+/ : /^\s+/;
    const text = this.#last && this.#answer === "" ? given.replace(blank, "") : given;
    this.#answer += text;
    if (text) pieces.push({ type: "text", text });
  }

  #take(length: number): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    return taken;
  }
}

export interface SplitReply {
  text: string;
  reasoning: string;
  /** The reasoning had no opening tag. */
  unopened: boolean;
}

/** The same for a whole text. */
export function splitReasoning(whole: string, context?: SplitContext): SplitReply {
  const split = { text: "", reasoning: "", unopened: false };
  for (const { type, text } of new ReasoningSplitter(context).push(whole, true)) {
    if (type === "retract") Object.assign(split, { text: "", unopened: split.unopened || text.trim() !== "" });
    split[type === "text" ? "text" : "reasoning"] += text;
  }
  return split;
}
