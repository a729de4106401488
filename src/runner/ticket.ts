import { messageOf } from "../core/errors.ts";
import type { EventBody, RunEvent } from "../core/events.ts";
import type { RunResult } from "../core/run.ts";
import { onAbort, sharedController } from "../core/signals.ts";
import { EventStream } from "./event-stream.ts";
import { promptContent } from "./inputs.ts";
import { Steering } from "./steering.ts";
import type { LiveOptions, RunHandle } from "./types.ts";

type Listener = (event: RunEvent) => void;

const warn = (error: unknown): void => process.emitWarning(`An onEvent listener threw: ${messageOf(error)}`);

/** A run from its submission to its result. Callers whose messages were merged each get a handle on the one ticket. */
export class Ticket {
  readonly signal: AbortSignal;
  readonly steering: Steering;
  readonly result: Promise<RunResult>;
  /** Set when it was not the caller who aborted. */
  abortReason: "interrupted" | "shutdown" | undefined;
  #seq = 0;
  #settled = false;
  #resolve: (result: RunResult) => void = () => {};
  #reject: (error: unknown) => void = () => {};
  readonly #controller = sharedController();
  readonly #listeners: Listener[] = [];
  readonly #streams: EventStream[] = [];
  readonly #cleanUps: (() => void)[] = [];

  constructor(
    public runId: string,
    readonly sessionId: string,
    maxWaiting: number,
  ) {
    this.signal = this.#controller.signal;
    this.steering = new Steering(maxWaiting);
    this.result = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    // A caller who reads only the events must not bring the process down.
    this.result.catch(() => {});
  }

  readonly emit = (body: EventBody): void => {
    if (this.#settled) return;
    const event = body as RunEvent;
    event.runId = this.runId;
    event.seq = ++this.#seq;
    for (const stream of this.#streams) stream.push(event);
    for (const listener of this.#listeners) {
      try {
        const returned: unknown = listener(event);
        if (returned instanceof Promise) returned.catch(warn);
      } catch (error) {
        warn(error);
      }
    }
  };

  abort(reason?: Ticket["abortReason"]): void {
    if (this.signal.aborted || this.#settled) return;
    this.abortReason = reason;
    this.#controller.abort();
  }

  listen(listener: Listener | undefined): void {
    if (listener && !this.#listeners.includes(listener)) this.#listeners.push(listener);
  }

  /** `buffered` keeps the events from now on for a reader who comes later. */
  handle({ signal, onEvent }: LiveOptions, buffered: boolean): RunHandle {
    if (signal) this.#cleanUps.push(onAbort(signal, () => this.abort()));
    this.listen(onEvent);
    let stream = buffered && !onEvent ? this.#stream() : undefined;
    const ticket = this;
    return {
      get runId() {
        return ticket.runId;
      },
      get events() {
        stream ??= ticket.#stream();
        return stream;
      },
      sessionId: this.sessionId,
      result: this.result,
      steer: (text, id) => this.steering.send(promptContent(text, undefined), id),
      abort: () => this.abort(),
    };
  }

  succeed(result: RunResult): void {
    this.steering.close();
    this.emit({ type: "run.end", result });
    this.#settle();
    this.#resolve(result);
  }

  fail(error: unknown): void {
    this.steering.close();
    this.#settle();
    this.#reject(error);
  }

  #stream(): EventStream {
    const stream = new EventStream();
    if (this.#settled) stream.end();
    else this.#streams.push(stream);
    return stream;
  }

  #settle(): void {
    this.#settled = true;
    for (const stream of this.#streams) stream.end();
    for (const cleanUp of this.#cleanUps) cleanUp();
  }
}
