import { ReasoningSplitter, RepetitionWatch, type ReplyPiece, type SplitContext } from "@keelson/policy";

export interface Audience {
  delta(type: "text.delta" | "reasoning.delta", text: string): void;
  /** Every delta so far is void. */
  takeBack(): void;
}

/** Stands between a reply's deltas and the run's events: it parts reasoning from text, and watches for repetition. */
export class Listener {
  /** Set once the reply has collapsed: what it repeats. */
  repeating: string | undefined;
  readonly #audience: Audience;
  readonly #splitter: ReasoningSplitter;
  readonly #words: RepetitionWatch;
  #arguments: RepetitionWatch | undefined;
  #reasoning = "";
  /** Text that waits for a closing tag, which would show that it is reasoning. */
  #withheld: string | undefined;

  constructor(context: SplitContext, audience: Audience) {
    this.#audience = audience;
    this.#splitter = new ReasoningSplitter(context);
    this.#words = new RepetitionWatch(context);
    if (context.opensInReasoning) this.#withheld = "";
  }

  text(delta: string): void {
    this.repeating ??= this.#words.push(delta);
    for (const piece of this.#splitter.push(delta)) this.#pass(piece);
  }

  reasoning(delta: string): void {
    this.repeating ??= this.#words.push(delta);
    this.#pass({ type: "reasoning", text: delta });
  }

  /** With an empty delta, something else has come, such as the start of the next call. */
  arguments(delta: string): void {
    if (delta === "") this.#arguments = undefined;
    else {
      this.#arguments ??= new RepetitionWatch({ isArguments: true });
      this.repeating ??= this.#arguments.push(delta);
    }
  }

  /** The reply is whole, so nothing need wait any longer. */
  end(): void {
    for (const piece of this.#splitter.push("", true)) this.#pass(piece);
    this.#release();
  }

  #pass({ type, text }: ReplyPiece): void {
    if (type === "text") {
      if (this.#withheld === undefined) this.#audience.delta("text.delta", text);
      else this.#withheld += text;
      return;
    }
    const takesBack = type === "retract" && this.#withheld === undefined && text.trim() !== "";
    if (type === "retract") this.#withheld = undefined;
    else this.#release();
    this.#reasoning += text;
    if (takesBack) this.#audience.takeBack();
    this.#audience.delta("reasoning.delta", takesBack ? this.#reasoning : text);
  }

  #release(): void {
    if (this.#withheld) this.#audience.delta("text.delta", this.#withheld);
    this.#withheld = undefined;
  }
}
