import type { ProviderError } from "@keelson/policy";
import { createParser, type EventSourceMessage, type ParseError } from "eventsource-parser";
import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import { StringDecoder } from "../../core/node.ts";
import { headOf } from "../../core/text.ts";
import type { HttpReceiver, Outcome } from "../types.ts";
import type { ReplyReader } from "./reader.ts";

/** In characters: the most that one event or one reply may hold, and the most that is kept of an error. */
export const REPLY_LIMIT = 32 * 2 ** 20;
export const ERROR_LIMIT = 64 * 2 ** 10;

export const CUT: ProviderError = { body: "Connection closed: the stream ended before its end marker." };
const GARBLED: ProviderError = { body: "Connection error: the stream held an event that is not whole JSON." };
export const TOO_LARGE: ProviderError = {
  status: 400,
  body: "The provider sent over 32 MB in one reply, which is refused.",
};

type Headers = Parameters<HttpReceiver["onResponse"]>[1];

/** Turns a response into an outcome, whether it is an event stream, one JSON value or an error page. */
export class ResponseReader {
  readonly #reader: ReplyReader;
  readonly #decoder = new StringDecoder();
  /** Events wait here, since reading them inside the parser's callback makes V8 compile the reader once for each caller. */
  #unread: EventSourceMessage[] = [];
  readonly #events = createParser({
    onEvent: (event) => this.#unread.push(event),
    onError: (error) => this.#onStrayLine(error),
    maxBufferSize: REPLY_LIMIT,
  });
  readonly #status: number;
  readonly #headers: Headers;
  /** Told from the first character, since servers mislabel their content. */
  #form: "unknown" | "events" | "document" | "error" = "unknown";
  /** All text that is not part of an event. */
  #text = "";
  #failure: ProviderError | undefined;

  constructor(status: number, headers: Headers, reader: ReplyReader) {
    this.#reader = reader;
    this.#status = status;
    this.#headers = headers;
    if (status < 200 || status >= 300) this.#form = "error";
  }

  /** Each chunk is decoded alone, since one character beyond ASCII makes all that is decoded with it many times slower. */
  onChunks(chunks: readonly Uint8Array[]): boolean {
    for (const chunk of chunks) if (!this.#failure) this.#take(this.#decoder.write(chunk));
    this.#readUnread();
    this.#reader.tell();
    if (this.#form === "error") return this.#text.length < ERROR_LIMIT;
    if (this.#text.length > REPLY_LIMIT) this.#failure = TOO_LARGE;
    return this.#wantsMore();
  }

  /** `fault` is why the connection broke. It does not matter once the reply is whole or an error has been read. */
  outcome(fault?: ProviderError): Outcome {
    if (this.#form === "error") return { error: this.#httpError() };
    if (this.#wantsMore()) this.#readRest();
    this.#reader.tell();
    const { finish, resume, usage, error } = this.#reader;
    // The headers of a stream were sent before anything went wrong, so they say nothing about its error.
    const response = this.#form === "document" && { status: this.#status, headers: this.#headers };
    if (error !== undefined) return { error: { ...response, body: error }, usage };
    if (this.#failure) return { error: this.#failure === CUT ? (fault ?? CUT) : this.#failure, usage };
    if (finish) {
      const content = this.#reader.content();
      const claimsCalls = this.#reader.claimsCalls && !content.some((part) => part.type === "toolCall");
      return { reply: { content, finish, ...(resume && { resume }), ...(claimsCalls && { claimsCalls }) }, usage };
    }
    return { error: fault ?? this.#unfinished(), usage };
  }

  #take(decoded: string): void {
    const text = this.#form === "unknown" ? decoded.trimStart() : decoded;
    if (text === "") return;
    if (this.#form === "unknown") this.#form = /^[{[<]/.test(text) ? "document" : "events";
    if (this.#form === "events") this.#events.feed(text);
    else this.#text += text;
  }

  #wantsMore(): boolean {
    return !this.#failure && !this.#reader.ended && this.#reader.error === undefined;
  }

  #readUnread(): void {
    const events = this.#unread;
    this.#unread = [];
    this.#readEvents(events);
  }

  #readEvents(events: EventSourceMessage[]): void {
    for (let at = 0; at < events.length && this.#wantsMore(); at++) {
      const { event, data } = events[at] as EventSourceMessage;
      const json = event !== "error" && data.length <= REPLY_LIMIT && data[0] === "{" ? parseJson(data) : undefined;
      if (isObject(json)) this.#read(json, false);
      else this.#readOddEvent(event, data);
    }
  }

  #readOddEvent(event: string | undefined, data: string): void {
    if (data.length > REPLY_LIMIT) this.#failure = TOO_LARGE;
    else if (event === "error") this.#readError(data);
    else if (data.trimStart().startsWith("{")) this.#readJson(data, false);
    else this.#reader.readMarker(data.trim());
  }

  /** A server that fails mid-stream may write its error with no framing, or as a field named `error`. */
  #onStrayLine({ type, field, value = "", line = "" }: ParseError): void {
    this.#readUnread();
    if (!this.#wantsMore() || type === "invalid-retry") return;
    if (type === "max-buffer-size-exceeded") this.#failure = TOO_LARGE;
    else if (field === "error") this.#readError(value);
    else {
      this.#text = line.startsWith("{") ? line : `${this.#text}${line}`;
      const json = /^[{}]/.test(line) ? parseJson(this.#text) : undefined;
      if (isObject(json) && isError(json)) this.#reader.error = json;
      else if (this.#text.length > ERROR_LIMIT) this.#failure = this.#unfinished();
    }
  }

  #readError(data: string): void {
    this.#reader.error = parseJson(data) ?? headOf(data, ERROR_LIMIT);
  }

  #readJson(text: string, isDocument: boolean): void {
    const json = parseJson(text);
    if (isObject(json)) this.#read(json, isDocument);
    else if (Array.isArray(json)) for (const event of json) this.#read(event, false);
    else if (!text.includes("\n")) this.#failure = GARBLED;
    // Some servers leave out the blank line between events, and some the framing altogether.
    else this.#readEvents(text.split("\n").map((data) => ({ data })));
  }

  #read(json: unknown, isDocument: boolean): void {
    if (!isObject(json) || !this.#wantsMore()) return;
    const reader = this.#reader;
    if (isDocument) reader.readWhole(json);
    else reader.readEvent(json);
    if (isError(json)) reader.error ??= json;
    if (reader.size > REPLY_LIMIT) this.#failure = TOO_LARGE;
  }

  #readRest(): void {
    // The last event counts without its blank line, as long as its JSON is whole.
    if (this.#form === "events") this.#events.feed("\n\n");
    else if (/^[{[]/.test(this.#text)) this.#readJson(this.#text, true);
    this.#readUnread();
    if (this.#failure === GARBLED) this.#failure = this.#reader.finish ? undefined : CUT;
  }

  /** Text that is no reply at all, such as a proxy's page, says more than that the reply is missing. */
  #unfinished(): ProviderError {
    if (this.#text.trim() === "" || (this.#form === "events" && this.#reader.size > 0)) return CUT;
    return { status: this.#status, headers: this.#headers, body: headOf(this.#text, ERROR_LIMIT) };
  }

  #httpError(): ProviderError {
    const { location } = this.#headers;
    const target = String(location).split("?")[0];
    const body =
      location && this.#status < 400
        ? `The provider redirects to ${target}, and the key is not sent there. Set baseUrl to the final address.`
        : headOf(this.#text, ERROR_LIMIT);
    return { status: this.#status, headers: this.#headers, body };
  }
}

function isError({ error, type, object }: JsonObject): boolean {
  if (type === "error" || object === "error") return true;
  return isObject(error) ? Object.values(error).some(Boolean) : Boolean(error);
}
