import type { ServerResponse } from "node:http";
import type { Writable } from "node:stream";

/** What a writer that does not wait for its client may have unsent, before the client is dropped. */
const MOST_UNSENT_BYTES = 32 << 20;

/** Server-sent events on a response. Its status is not sent until the first write, so until then it can be an error. */
export class EventStream {
  readonly #outgoing: ServerResponse;
  readonly #headers: Record<string, string>;
  readonly #keepAlive: NodeJS.Timeout;
  /** The socket itself where it can be: a response makes four corked writes of each chunk, and a token is a chunk. */
  #wire: Writable;

  constructor(outgoing: ServerResponse, keepAliveMs: number, headers: Record<string, string> = {}) {
    this.#outgoing = outgoing;
    this.#wire = outgoing;
    this.#headers = headers;
    this.#keepAlive = setInterval(() => this.isBehind || this.write(": keep-alive\n\n"), keepAliveMs);
    outgoing.once("close", () => clearInterval(this.#keepAlive));
  }

  get isOpen(): boolean {
    return this.#outgoing.headersSent;
  }

  /** The client has not taken what was written. */
  get isBehind(): boolean {
    return this.#wire.writableNeedDrain;
  }

  open(): void {
    if (this.isOpen) return;
    const headers = { "content-type": "text/event-stream", "x-accel-buffering": "no", ...this.#headers };
    this.#outgoing.writeHead(200, headers).flushHeaders();
    if (this.#outgoing.chunkedEncoding) this.#wire = this.#outgoing.socket ?? this.#outgoing;
  }

  write(frames: string): void {
    if (frames === "" || this.#outgoing.destroyed || this.#outgoing.writableEnded) return;
    this.open();
    if (this.#wire.writableLength > MOST_UNSENT_BYTES) this.#outgoing.destroy();
    else if (this.#wire === this.#outgoing) this.#wire.write(frames);
    else if (this.#wire.writable) this.#wire.write(`${Buffer.byteLength(frames).toString(16)}\r\n${frames}\r\n`);
  }

  data(...values: unknown[]): void {
    this.write(values.map((value) => `data: ${JSON.stringify(value)}\n\n`).join(""));
  }

  /** Resolves when the client is ready for more, or `signal` aborts. */
  async ready(signal: AbortSignal): Promise<void> {
    if (!this.isBehind || signal.aborted) return;
    await new Promise<void>((resolve) => {
      const go = (): void => {
        this.#wire.off("drain", go);
        signal.removeEventListener("abort", go);
        resolve();
      };
      this.#wire.on("drain", go);
      signal.addEventListener("abort", go);
    });
  }

  /** Ends the response if it has begun, and otherwise leaves it to the caller. */
  end(lastFrames = ""): void {
    clearInterval(this.#keepAlive);
    if (this.isOpen) this.#outgoing.end(lastFrames);
  }
}

export const DONE = "data: [DONE]\n\n";
