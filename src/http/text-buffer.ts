import type { RunEvent } from "../core/events.ts";

export const STREAM_HEADER = {
  "X-Keelson-Stream": "`live` sends text as it comes, and ends with an error if some must be taken back.",
};

export const TEXT_DISCARDED =
  "The model's reply failed after part of it was sent. Send the request again, or without X-Keelson-Stream: live.";

export interface Released {
  kind: "text" | "reasoning";
  text: string;
  /** The text is the first of a new reply. */
  opensReply?: boolean;
}

/** For formats that cannot take text back: holds each model call's text until the call is whole, unless it is live. */
export class TextBuffer {
  readonly #live: boolean;
  readonly #liveReasoning: boolean;
  /** Nothing can be retried any more, so there is no reason to hold back. */
  #isLastAttempt = false;
  #held: Released[] = [];
  #leaked = false;
  /** Events were missed, so the text that follows may be only the end of an answer. */
  #isDeaf = false;
  /** What has been released of the latest answer. */
  #answer = { text: "", isWhole: true };
  /** Text that was released has since been discarded. */
  broken = false;

  constructor(streamHeader: string | undefined, { liveReasoning = false } = {}) {
    this.#liveReasoning = liveReasoning;
    this.#live = streamHeader?.trim().toLowerCase() === "live";
  }

  get hasHeardAll(): boolean {
    return !this.#isDeaf;
  }

  /** What may be sent now. */
  pass(event: RunEvent): Released[] {
    if (event.type === "notice" && event.code === "events_missed") this.#isDeaf = true;
    if (event.type === "tool.end") this.#isDeaf = false;
    if (this.#isDeaf) return event.type === "run.end" ? this.#restOf(event.result.text) : [];
    const released = this.#release(event);
    for (const piece of released) {
      if (piece.kind !== "text") continue;
      piece.opensReply = this.#answer.isWhole;
      if (piece.opensReply) this.#answer = { text: "", isWhole: false };
      this.#answer.text += piece.text;
    }
    if (event.type === "attempt.end" && event.finish !== "length") this.#answer.isWhole = true;
    return released;
  }

  /** What the client lacks of the run's final text. */
  #restOf(final: string): Released[] {
    const [whole, begun] = [final.trimStart(), this.#answer.text.trimStart()];
    let text = final;
    if (this.#answer.isWhole) text = whole.trimEnd() === begun.trimEnd() ? "" : final;
    else if (whole.startsWith(begun)) text = whole.slice(begun.length);
    else this.broken = whole !== "";
    return text ? [{ kind: "text", text, opensReply: this.#answer.isWhole }] : [];
  }

  #release(event: RunEvent): Released[] {
    if (event.type === "text.delta") return this.#take("text", event.text);
    if (event.type === "reasoning.delta") return this.#take("reasoning", event.text);
    // The run's own error follows, and says more.
    if (event.type === "attempt.discarded" && this.#isLastAttempt) return [];
    if (event.type === "attempt.start") this.#isLastAttempt = event.isLast === true;
    if (event.type === "attempt.discarded" || event.type === "attempt.start") this.broken ||= this.#leaked;
    else if (event.type !== "attempt.end") return [];
    this.#leaked = false;
    const held = this.#held.splice(0);
    return event.type === "attempt.end" ? held : [];
  }

  #take(kind: Released["kind"], text: string): Released[] {
    if (this.#live || this.#isLastAttempt || (kind === "reasoning" && this.#liveReasoning)) {
      this.#leaked ||= kind === "text" && text.trim() !== "";
      return [{ kind, text }];
    }
    const last = this.#held.at(-1);
    if (last?.kind === kind) last.text += text;
    else this.#held.push({ kind, text });
    return [];
  }
}
