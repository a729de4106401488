import { type ArgumentStream, followArguments } from "@keelson/policy";
import type { JsonObject } from "../../core/json.ts";
import { cite } from "../../core/provider-tools.ts";
import type { Usage } from "../../core/usage.ts";
import type { RawToolCall, Reply, StreamObserver } from "../types.ts";

export type Part = Reply["content"][number];

type Words = Exclude<Part, { type: "toolCall" }>;

/** No JSON begins again this often by chance. */
const SURELY_RESENT = 8;

/** Builds a reply from a protocol's events, and tells the observer of content as it comes. */
export abstract class ReplyReader {
  /** Set once the reply is whole. */
  finish: Reply["finish"] | undefined;
  resume: Reply["resume"];
  /** The protocol says that nothing follows. */
  ended = false;
  error: unknown;
  usage: Usage | undefined;
  /** The finish reason says that the model called a tool. */
  claimsCalls = false;
  /** The characters of content so far. */
  size = 0;

  protected readonly parts: Part[] = [];
  readonly #observer: StreamObserver;
  /** Deltas of one part that neither it nor the observer has yet. */
  #untold = "";
  #untoldPart: Words | undefined;
  readonly #arguments = new Map<RawToolCall, ArgumentStream>();

  constructor(observer: StreamObserver) {
    this.#observer = observer;
  }

  abstract readEvent(event: JsonObject): void;

  /** The one JSON body of a server that does not stream. */
  abstract readWhole(body: JsonObject): void;

  /** An event that is not JSON. */
  readMarker(_marker: string): void {}

  content(): Part[] {
    return this.parts.filter(
      (part) => part.type === "toolCall" || part.text !== "" || part.opaque || "sources" in part,
    );
  }

  /** Called after each read from the network, so that deltas which arrived together make one event and none waits. */
  tell(): void {
    const part = this.#untoldPart;
    const text = this.#untold;
    if (!part || text === "") return;
    this.#untold = "";
    part.text += text;
    if (part.type === "text") this.#observer.onText(text);
    else this.#observer.onReasoning(text);
  }

  protected add<Added extends Part>(part: Added): Added {
    this.parts.push(part);
    return part;
  }

  /** For a citation that does not say which text it is for. */
  protected citeLast(source: Parameters<typeof cite>[1]): void {
    const last = this.parts.findLast((part) => part.type === "text");
    cite(last ?? this.add({ type: "text", text: "" }), source);
    this.progress(JSON.stringify(source).length);
  }

  /** Adds to a part's text, or to a call's arguments. */
  protected extend(part: Part, delta: string): void {
    if (delta === "") return;
    this.size += delta.length;
    if (part.type === "toolCall") this.#extendCall(part, delta);
    else {
      if (part !== this.#untoldPart) this.tell();
      this.#untoldPart = part;
      this.#untold += delta;
      // The first words do not wait for the rest of their read to be parsed.
      if (this.size === delta.length) this.tell();
    }
  }

  #extendCall(call: RawToolCall, delta: string): void {
    const before = this.#arguments.get(call);
    const stream = followArguments(before, delta);
    this.#arguments.set(call, stream);
    if (stream.restarts > 0 && !stream.doubtful) call.resent = stream.latest;
    // Kept in full, deltas that each hold all the others would grow with the square of the arguments.
    if (before && stream.restarts > Math.max(before.restarts, SURELY_RESENT)) {
      this.size -= call.arguments.length - before.latest.length;
      call.arguments = before.latest;
    }
    call.arguments += delta;
    this.#observer.onProgress(stream.latest === delta ? delta.slice(before?.latest.length) : delta);
  }

  /** Content of another kind has come, such as a signature or the name of a call. `billed` is what of it is output. */
  protected progress(size = 0, billed?: string): void {
    this.size += size;
    this.#observer.onProgress(billed);
  }
}

/** For protocols whose count of the prompt includes its cached tokens. */
export function usageOf(prompt: number, output: number, cacheRead: number, cacheWrite = 0): Usage {
  return { input: Math.max(0, prompt - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
}
