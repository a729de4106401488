// Server-sent events as the body of a response.
import { setImmediate } from "node:timers";
import { encode, encodeComment, encodeData } from "eventsource-encoder";
import { onAbort } from "../core/signals.ts";

/** Frames that are ready together leave in one write, of about this size at most. */
const WRITE_BYTES = 16 << 10;
/** What a writer that does not wait for its client may have unsent, before the client is dropped. */
const MOST_UNSENT_BYTES = 32 << 20;

export const DONE = encodeData("[DONE]");

export const comment = encodeComment;

export function frame(value: unknown, fields?: { id?: number; event?: string }): string {
  return encode({ ...fields, data: JSON.stringify(value) });
}

interface StreamOptions {
  keepAliveMs: number;
  headers?: Record<string, string>;
}

interface Requester {
  signal: AbortSignal;
  lastsUntil(ended: Promise<unknown>): void;
  explain(cause: unknown): unknown;
}

/**
 * The status is not sent until the first write, so until then `write` can throw an error of any status.
 * If it writes nothing the answer is 204, which is what stops an EventSource from connecting again.
 */
export function streamResponse(
  call: Requester,
  { keepAliveMs, headers }: StreamOptions,
  write: (stream: EventStream) => Promise<void>,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const all = { "content-type": "text/event-stream", "x-accel-buffering": "no", ...headers };
    const stream = new EventStream((body) => resolve(new Response(body, { headers: all })));
    const keepAlive = setInterval(() => stream.isBehind || stream.write(encodeComment("keep-alive")), keepAliveMs);
    const stopListening = onAbort(call.signal, () => stream.cut());
    const ended = write(stream).then(
      () => (stream.isOpen ? stream.end() : resolve(new Response(null, { status: 204 }))),
      // A stream that fails must not look finished.
      (cause: unknown) => (stream.isOpen ? stream.cut(call.explain(cause)) : reject(cause)),
    );
    call.lastsUntil(
      ended.finally(() => {
        clearInterval(keepAlive);
        stopListening();
      }),
    );
  });
}

export class EventStream {
  readonly #gone = new AbortController();
  readonly #onOpen: (body: ReadableStream<Uint8Array>) => void;
  #queue: ReadableStreamDefaultController<Uint8Array> | undefined;
  #unsent = "";
  #onPull = (): void => {};

  constructor(onOpen: (body: ReadableStream<Uint8Array>) => void) {
    this.#onOpen = onOpen;
  }

  /** Aborts when the client has gone. */
  get gone(): AbortSignal {
    return this.#gone.signal;
  }

  get isOpen(): boolean {
    return this.#queue !== undefined;
  }

  /** The client has not taken what was written. */
  get isBehind(): boolean {
    return !this.gone.aborted && (this.#queue?.desiredSize ?? 1) <= 0;
  }

  open(): void {
    if (this.isOpen || this.gone.aborted) return;
    const source = {
      start: (queue: ReadableStreamDefaultController<Uint8Array>) => {
        this.#queue = queue;
      },
      pull: () => this.#onPull(),
      cancel: () => this.#abandon(),
    };
    this.#onOpen(new ReadableStream(source, { highWaterMark: WRITE_BYTES, size: (bytes) => bytes.length }));
  }

  write(frames: string | Uint8Array): void {
    if (frames.length === 0 || this.gone.aborted) return;
    this.open();
    if (typeof frames === "string") {
      if (this.#unsent === "") setImmediate(this.#flush);
      this.#unsent += frames;
      if (this.#unsent.length >= WRITE_BYTES) this.#flush();
    } else {
      this.#flush();
      this.#send(frames);
    }
  }

  /** Resolves when the client is ready for more, or has gone. */
  async ready(): Promise<void> {
    if (!this.isBehind) return;
    await new Promise<void>((resolve) => {
      this.#onPull = resolve;
    });
  }

  end(): void {
    this.#flush();
    if (!this.gone.aborted) this.#queue?.close();
  }

  /** Drops the client: with an error, unless it has hung up. */
  cut(error?: unknown): void {
    if (this.gone.aborted) return;
    if (error) this.#queue?.error(error);
    else this.#queue?.close();
    this.#abandon();
  }

  #abandon(): void {
    this.#gone.abort();
    this.#onPull();
  }

  readonly #flush = (): void => {
    if (this.#unsent !== "") this.#send(Buffer.from(this.#unsent));
    this.#unsent = "";
  };

  #send(bytes: Uint8Array): void {
    if ((this.#queue?.desiredSize ?? 0) < -MOST_UNSENT_BYTES)
      this.cut(new Error("The client does not read its stream."));
    if (!this.gone.aborted) this.#queue?.enqueue(bytes);
  }
}
