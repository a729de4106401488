import type { JsonObject } from "../../core/json.ts";
import type { Usage } from "../../core/usage.ts";
import type { Reply, StreamObserver } from "../types.ts";
import { Mould } from "./mould.ts";

export type Part = Reply["content"][number];

type Words = Exclude<Part, { type: "toolCall" }>;

interface TextAddition {
  part: Words;
  delta: string;
}

/** Some servers number or pad every event, so no mould will ever fit. */
const MOST_IDLE_MOULDS = 3;

/** Builds a reply from a protocol's events, and tells the observer of content as it comes. */
export abstract class ReplyReader {
  /** Set once the reply is whole. */
  finish: Reply["finish"] | undefined;
  /** The protocol says that nothing follows. */
  ended = false;
  error: unknown;
  usage: Usage | undefined;
  /** The characters of content so far. */
  size = 0;

  protected readonly parts: Part[] = [];
  readonly #observer: StreamObserver;
  /** Deltas of one part that neither it nor the observer has yet. Joined, they hold on to no read and no other delta. */
  readonly #untold: string[] = [];
  #untoldPart: Words | undefined;

  #additions = 0;
  #lastText: TextAddition | undefined;
  #mould: Mould | undefined;
  #idleMoulds = 0;

  constructor(observer: StreamObserver) {
    this.#observer = observer;
  }

  abstract readEvent(event: JsonObject): void;

  /** Reads an event that was parsed from `source`. If all that it added was text, the next may be read by its mould. */
  readParsed(event: JsonObject, source: string): void {
    const additions = this.#additions;
    this.#mould = undefined;
    this.#lastText = undefined;
    this.readEvent(event);
    const added = this.#lastText as TextAddition | undefined;
    if (!added || this.#additions !== additions + 1 || this.#idleMoulds++ >= MOST_IDLE_MOULDS) return;
    this.#mould = Mould.of(source, added.delta);
  }

  /** False when the event must be parsed. */
  readByMould(source: string): boolean {
    const text = this.#mould?.read(source);
    if (text === undefined || !this.#lastText) return false;
    this.#idleMoulds = 0;
    this.extend(this.#lastText.part, text);
    return true;
  }

  /** The one JSON body of a server that does not stream. */
  abstract readWhole(body: JsonObject): void;

  /** An event that is not JSON. */
  readMarker(_marker: string): void {}

  content(): Part[] {
    return this.parts.filter((part) => part.type === "toolCall" || part.text !== "" || part.opaque);
  }

  /** Called after each read from the network, so that deltas which arrived together make one event and none waits. */
  tell(): void {
    const part = this.#untoldPart;
    if (!part || this.#untold.length === 0) return;
    const text = this.#untold.join("");
    this.#untold.length = 0;
    part.text += text;
    if (part.type === "text") this.#observer.onText(text);
    else this.#observer.onReasoning(text);
  }

  protected add<Added extends Part>(part: Added): Added {
    this.parts.push(part);
    return part;
  }

  /** Adds to a part's text, or to a call's arguments. */
  protected extend(part: Part, delta: string): void {
    if (delta === "") return;
    this.size += delta.length;
    this.#additions += 1;
    if (part.type === "text") this.#lastText ??= { part, delta };
    if (part.type === "toolCall") {
      part.arguments += delta;
      this.#observer.onProgress();
    } else {
      if (part !== this.#untoldPart) this.tell();
      this.#untoldPart = part;
      this.#untold.push(delta);
      // The first words do not wait for the rest of their read to be parsed.
      if (this.size === delta.length) this.tell();
    }
  }

  /** Content of another kind has come, such as a signature or the name of a call. */
  protected progress(size = 0): void {
    this.size += size;
    this.#additions += 1;
    this.#observer.onProgress();
  }
}

/** For protocols whose count of the prompt includes its cached tokens. */
export function usageOf(prompt: number, output: number, cacheRead: number, cacheWrite = 0): Usage {
  return { input: Math.max(0, prompt - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
}
