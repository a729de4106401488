import type { ServerResponse } from "node:http";

/** What a writer that does not wait for its client may have unsent, before the client is dropped. */
const MOST_UNSENT_BYTES = 32 << 20;

/** Server-sent events on a response. Its status is not sent until the first write, so until then it can be an error. */
export class EventStream {
  readonly #outgoing: ServerResponse;
  readonly #headers: Record<string, string>;
  readonly #keepAlive: NodeJS.Timeout;

  constructor(outgoing: ServerResponse, keepAliveMs: number, headers: Record<string, string> = {}) {
    this.#outgoing = outgoing;
    this.#headers = headers;
    this.#keepAlive = setInterval(() => outgoing.writableNeedDrain || this.write(": keep-alive\n\n"), keepAliveMs);
    outgoing.once("close", () => clearInterval(this.#keepAlive));
  }

  get isOpen(): boolean {
    return this.#outgoing.headersSent;
  }

  open(): void {
    if (this.isOpen) return;
    const headers = { "content-type": "text/event-stream", "x-accel-buffering": "no", ...this.#headers };
    this.#outgoing.writeHead(200, headers).flushHeaders();
  }

  write(frames: string): void {
    if (this.#outgoing.destroyed || this.#outgoing.writableEnded) return;
    this.open();
    if (this.#outgoing.writableLength > MOST_UNSENT_BYTES) this.#outgoing.destroy();
    else this.#outgoing.write(frames);
  }

  data(value: unknown): void {
    this.write(`data: ${JSON.stringify(value)}\n\n`);
  }

  /** Resolves when the client is ready for more, or `signal` aborts. */
  async ready(signal: AbortSignal): Promise<void> {
    if (!this.#outgoing.writableNeedDrain || signal.aborted) return;
    await new Promise<void>((resolve) => {
      const go = (): void => {
        this.#outgoing.off("drain", go);
        signal.removeEventListener("abort", go);
        resolve();
      };
      this.#outgoing.on("drain", go);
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
