import type { RunEvent } from "../core/events.ts";

export const STREAM_HEADER = {
  "X-Keelson-Stream": "`live` sends text as it comes, and ends with an error if some must be taken back.",
};

export const TEXT_DISCARDED =
  "The model's reply failed after part of it was sent. Send the request again, or without X-Keelson-Stream: live.";

export interface Released {
  kind: "text" | "reasoning";
  text: string;
}

/** For formats that cannot take text back: holds each model call's text until the call is whole, unless it is live. */
export class TextGate {
  readonly #live: boolean;
  #held: Released[] = [];
  #leaked = false;
  /** Text that was released has since been discarded. */
  broken = false;

  constructor(streamHeader: string | undefined) {
    this.#live = streamHeader?.trim().toLowerCase() === "live";
  }

  /** What may be sent now. */
  pass(event: RunEvent): Released[] {
    if (event.type === "text.delta") return this.#take("text", event.text);
    if (event.type === "reasoning.delta") return this.#take("reasoning", event.text);
    if (event.type === "attempt.discarded" || event.type === "attempt.start") this.broken ||= this.#leaked;
    else if (event.type !== "attempt.end") return [];
    this.#leaked = false;
    const held = this.#held.splice(0);
    return event.type === "attempt.end" ? held : [];
  }

  #take(kind: Released["kind"], text: string): Released[] {
    if (this.#live) {
      this.#leaked ||= kind === "text" && text.trim() !== "";
      return [{ kind, text }];
    }
    const last = this.#held.at(-1);
    if (last?.kind === kind) last.text += text;
    else this.#held.push({ kind, text });
    return [];
  }
}
