import { messageOf } from "../../core/errors.ts";
import type { EventBody, RunEvent } from "../../core/events.ts";
import type { RunResult } from "../../core/run.ts";
import { onAbort, sharedController } from "../../core/signals.ts";
import { promptContent } from "../inputs/options.ts";
import type { LiveOptions, RunHandle } from "../types.ts";
import { EventStream } from "./event-stream.ts";
import { Steering } from "./steering.ts";

type Listener = (event: RunEvent) => void;

const warn = (error: unknown): void => process.emitWarning(`An onEvent listener threw: ${messageOf(error)}`);

/** A run as this process sees it: its events, its abort signal, the messages on their way in, and its result. */
export class LiveRun {
  readonly signal: AbortSignal;
  readonly steering: Steering;
  readonly result: Promise<RunResult>;
  /** Set when it was not the caller who aborted. */
  abortReason: "interrupted" | "shutdown" | undefined;
  /** The run that this one is expected to join, or has joined. */
  expectedHost: LiveRun | undefined;
  /** How many messages have joined this run. */
  joiners = 0;
  seq: number;
  isSettled = false;
  #hasJoined = false;
  #resolve: (result: RunResult | Promise<RunResult>) => void = () => {};
  #reject: (error: unknown) => void = () => {};
  readonly #controller = sharedController();
  readonly #listeners: Listener[] = [];
  readonly #streams: EventStream[] = [];
  readonly #cleanUps: (() => void)[] = [];

  constructor(
    public runId: string,
    readonly sessionId: string,
    maxWaiting: number,
    lastSeq = 0,
  ) {
    this.seq = lastSeq;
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
    if (this.isSettled) return;
    const event = body as RunEvent;
    event.runId = this.runId;
    event.seq = ++this.seq;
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

  abort(reason?: LiveRun["abortReason"]): void {
    if (this.#hasJoined) this.expectedHost?.abort(reason);
    if (this.signal.aborted || this.isSettled) return;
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
    const liveRun = this;
    return {
      get runId() {
        return (liveRun.expectedHost ?? liveRun).runId;
      },
      get events() {
        stream ??= liveRun.#stream();
        return stream;
      },
      sessionId: this.sessionId,
      result: this.result as RunHandle["result"],
      steer: (text, id) => (this.expectedHost ?? this).steering.send(promptContent(text), id),
      abort: () => this.abort(),
    };
  }

  /** Makes this one's handle stand for `host`, from now on. */
  join(host: LiveRun): void {
    this.expectedHost = host;
    this.#hasJoined = true;
    host.joiners += 1;
    for (const listener of this.#listeners) host.listen(listener);
    host.#streams.push(...this.#streams.splice(0));
    host.#cleanUps.push(...this.#cleanUps.splice(0));
    this.#resolve(host.result);
    this.#settle();
    if (host.isSettled) host.#settle();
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
    if (this.#hasJoined && this.expectedHost) return this.expectedHost.#stream();
    const stream = new EventStream();
    if (this.isSettled) stream.end();
    else this.#streams.push(stream);
    return stream;
  }

  #settle(): void {
    this.isSettled = true;
    for (const stream of this.#streams.splice(0)) stream.end();
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
  }
}
