import { type Content, textContent, textOf } from "../core/messages.ts";
import { execute } from "./execute.ts";
import type { Generation } from "./generation.ts";
import { newId } from "./ids.ts";
import type { Order } from "./inputs.ts";
import { joinTexts } from "./opening-hooks.ts";
import { unstartedResult } from "./result.ts";
import { SessionQueues } from "./session-queues.ts";
import { Ticket } from "./ticket.ts";
import type { RunHandle } from "./types.ts";

interface Submission {
  order: Order;
  ticket: Ticket;
  /** How many messages were collected into this one. */
  merged: number;
}

/** Takes a generation's runs in, one at a time for each session, and applies each message's `mode`. */
export class Dispatcher {
  readonly #queues = new SessionQueues<Submission>();
  readonly #living = new Map<Ticket, Promise<void>>();

  constructor(private readonly generation: Generation) {}

  submit(order: Order, buffered: boolean): RunHandle {
    const { generation } = this;
    generation.checkOpen();
    const joined = this.#join(order, buffered);
    if (joined) return joined;

    const { maxPerSession } = generation.settings.queue;
    const runId = order.runId ?? (order.kind === "new" ? newId("run", generation.clock) : "");
    const ticket = new Ticket(runId, order.sessionId, maxPerSession);
    ticket.listen(generation.onEvent);
    const handle = ticket.handle(order.live, buffered);
    if (this.#queues.waiting(order.sessionId).length >= maxPerSession) {
      const message = `${maxPerSession} messages already wait on this session, so this one was not taken. Send it later, or raise \`queue.maxPerSession\`.`;
      ticket.succeed(unstartedResult(generation, order, ticket, { status: "blocked", reason: "queue_full", message }));
    } else this.#living.set(ticket, this.#live({ order, ticket, merged: 1 }));
    return handle;
  }

  /** Resolves once no run of this generation can write any more. */
  async shutDown(): Promise<void> {
    for (const ticket of this.#living.keys()) ticket.abort("shutdown");
    await Promise.all(this.#living.values());
  }

  /** A handle on the run that takes this message in, when it gets no run of its own. */
  #join(order: Order, buffered: boolean): RunHandle | undefined {
    const { mode, sessionId } = order;
    if (order.runId || order.history.length > 0 || order.ephemeral) return undefined;
    const active = this.#queues.active(sessionId)?.ticket;
    const canSteer = active?.steering.open && !active.steering.full && !active.signal.aborted;
    if (mode === "steer" && canSteer) return this.#steer(active, order, buffered);

    const last = this.#queues.waiting(sessionId).at(-1);
    const hasRoom = last?.order.mode === "collect" && last.merged < this.generation.settings.queue.maxPerSession;
    if (mode !== "collect" || !hasRoom) return undefined;
    last.order.prompt = joinPrompts(last.order.prompt, order.prompt);
    last.merged += 1;
    return last.ticket.handle(order.live, buffered);
  }

  /** A message that the active run does not store gets a run of its own after all. */
  #steer(active: Ticket, order: Order, buffered: boolean): RunHandle {
    let known = active.handle({}, false);
    const settled = active.steering.send(order.prompt).then((stored) => {
      const joins = stored || this.generation.closed.aborted;
      known = joins ? active.handle(order.live, buffered) : this.submit({ ...order, mode: "followup" }, buffered);
      return known;
    });
    const result = settled.then((handle) => handle.result);
    result.catch(() => {});
    return {
      get runId() {
        return known.runId;
      },
      sessionId: order.sessionId,
      events: (async function* () {
        yield* (await settled).events;
      })(),
      result,
      steer: (text, id) => known.steer(text, id),
      abort: () =>
        void settled.then(
          (handle) => handle.abort(),
          () => {},
        ),
    };
  }

  async #live(submission: Submission): Promise<void> {
    const { order, ticket } = submission;
    const { sessionId, mode } = order;
    const queues = this.#queues;
    const interrupts = mode === "interrupt" && !ticket.signal.aborted;
    if (interrupts) {
      // An older interruption that still waits must not run after the newest.
      const overtaken = queues.waiting(sessionId).filter((other) => other.order.mode === "interrupt");
      for (const other of [queues.active(sessionId), ...overtaken]) other?.ticket.abort("interrupted");
    }

    const turn = ticket.signal.aborted ? undefined : queues.join(sessionId, submission, interrupts ? "next" : "last");
    if (turn) ticket.signal.addEventListener("abort", () => queues.withdraw(sessionId, submission));
    await turn;
    await execute(this.generation, order, ticket);
    queues.finish(sessionId, submission);
    this.#living.delete(ticket);
  }
}

function joinPrompts(first: Content, second: Content): Content {
  const text = joinTexts(textOf(first), textOf(second));
  return [...(text ? textContent(text) : []), ...[...first, ...second].filter((part) => part.type === "image")];
}
