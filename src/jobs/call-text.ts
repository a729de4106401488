import type { RunEvent } from "../core/events.ts";
import type { RunResult } from "../core/run.ts";

/** A result holds only a final answer, so the text that came with calls to the client's tools is taken from events. */
export class CallText {
  #text = "";

  hear(event: RunEvent): void {
    if (event.type === "attempt.start") this.#text = "";
    if (event.type === "text.delta") this.#text += event.text;
  }

  addTo(result: RunResult): RunResult {
    return result.reason === "external_tool" ? { ...result, text: this.#text } : result;
  }
}
