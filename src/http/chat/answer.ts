// From a run's events to the parts of an answer, whole or as a stream.
import type { ClientApi } from "../../core/client.ts";
import type { RunEvent } from "../../core/events.ts";
import { textContent, textOf } from "../../core/messages.ts";
import type { RunResult } from "../../core/run.ts";
import type { Released, TextBuffer } from "../text-buffer.ts";
import type { Part, StreamWriter } from "./codec.ts";

export type Reply = NonNullable<Extract<RunEvent, { type: "attempt.end" }>["reply"]>;

/** A provider's own data means something only in its own protocol. */
export function partsFor(api: ClientApi, reply: Reply | undefined): Part[] {
  const isNative = reply?.api === api;
  return (reply?.content ?? []).flatMap((given): Part | [] => {
    const part = isNative ? given : { ...given, opaque: undefined };
    if (part.type === "toolCall") return part;
    const isShown = part.type === "text" ? part.text !== "" : part.opaque || (part.text !== "" && !part.providerTool);
    return isShown ? part : [];
  });
}

const textIn = ({ output, text }: RunResult): string => (output === undefined ? text : JSON.stringify(output));

/** The calls that the client is to run. The server has dealt with any others of that reply. */
function callsIn({ pending = [] }: RunResult, last: readonly Part[]): Part[] {
  return pending.map(({ callId: id, tool: name, args }) => {
    const opaque = last.find((part) => part.type === "toolCall" && part.id === id)?.opaque;
    return { type: "toolCall", id, name, arguments: { ...(args as object) }, opaque };
  });
}

/** `last` is the run's last reply, which may be only the end of its text. */
export function wholeAnswer(result: RunResult, last: readonly Part[]): Part[] {
  const text = textIn(result);
  const said = last.filter(({ type }) => type !== "toolCall");
  const mended = [...said.filter(({ type }) => type !== "text"), ...(text ? textContent(text) : [])];
  return [...(textOf(said) === text ? said : mended), ...callsIn(result, last)];
}

/** Writes the parts of an answer as its buffer releases them. */
export class PartStream {
  readonly #parts: Part[] = [];
  #open: { type: Released["kind"]; text: string } | undefined;
  /** What has been sent of the attempt that is under way. */
  #sent = { text: false, reasoning: false };

  constructor(
    private readonly api: ClientApi,
    private readonly buffer: TextBuffer,
    private readonly writer: StreamWriter,
    private readonly send: (frames: () => string) => void,
  ) {}

  hear(event: RunEvent): void {
    const released = this.buffer.pass(event);
    if (this.buffer.broken) return;
    if (event.type === "attempt.end" && event.reply && this.buffer.hasHeardAll && !this.#sent.text) {
      this.#sendReply(
        partsFor(this.api, event.reply),
        released.some(({ opensReply }) => opensReply),
      );
    } else for (const piece of released) this.#say(piece);
    if (event.type === "attempt.start" || event.type === "attempt.end") {
      if (this.#open?.type === "reasoning") this.#close();
      this.#sent = { text: false, reasoning: false };
    }
  }

  /** Sends what is still owed, and gives all the parts. */
  finish(result: RunResult, last: readonly Part[]): Part[] {
    this.#close();
    // An answer from a hook, or a checked output, had no deltas.
    const hasSpoken = this.#parts.some(({ type }) => type === "text");
    const owed = wholeAnswer(result, last).filter(({ type }) =>
      type === "text" ? !hasSpoken : type === "toolCall" || this.#parts.length === 0,
    );
    for (const part of owed) this.#sendPart(part, false);
    return this.#parts;
  }

  /** The reply has what deltas lack: signatures, citations, and the calls of a provider's own tools. */
  #sendReply(parts: Part[], opensReply: boolean): void {
    const [first] = parts;
    const isStreamed =
      first?.type === "reasoning" && this.#open?.type === "reasoning" && first.text === this.#open.text;
    if (isStreamed) this.#close(first);
    let opens = opensReply;
    for (const part of parts.slice(isStreamed ? 1 : 0)) {
      const isRepeat = part.type === "reasoning" && this.#sent.reasoning && !part.opaque;
      if (part.type === "toolCall" || isRepeat) continue;
      if (part.type === "text" && !part.opaque && !part.sources)
        this.#say({ kind: "text", text: part.text, opensReply: opens });
      else this.#sendPart(part, opens);
      if (part.type === "text") opens = false;
    }
  }

  #say({ kind, text, opensReply = false }: Released): void {
    if (!this.#open || this.#open.type !== kind || opensReply) {
      this.#close();
      this.#open = { type: kind, text: "" };
      this.send(() => this.writer.open({ type: kind, text: "" }, opensReply));
    }
    this.#open.text += text;
    this.#sent[kind] = true;
    this.send(() => this.writer.delta(kind, text));
  }

  #sendPart(part: Part, opensReply: boolean): void {
    this.#close();
    this.send(() => this.writer.open(part, opensReply));
    if (part.type !== "toolCall" && part.text && !("providerTool" in part)) {
      this.send(() => this.writer.delta(part.type, part.text));
    }
    this.#close(part);
  }

  #close(part: Part | undefined = this.#open): void {
    this.#open = undefined;
    if (!part) return;
    this.#parts.push(part);
    this.send(() => this.writer.close(part));
  }
}
