import { once } from "node:events";
import { type Clock, sleep } from "../core/clock.ts";

export interface Response {
  status: number;
  headers: Record<string, string>;
  events: string[];
  /** `reset` drops the connection unanswered, `hang` leaves it open, and `repeat` sends the events for ever. */
  ending: "end" | "reset" | "hang" | "repeat";
  delayMs?: number;
  gapMs?: number;
}

export interface Connection {
  /** Aborts when the client has gone. */
  signal: AbortSignal;
  start(status: number, headers: Record<string, string>): void;
  /** Returning `false` says that nothing more is wanted. */
  send(text: string): boolean;
}

/** Resolves when the response is over or the client has gone, and throws for a reset. */
export async function play(response: Response, connection: Connection, clock: Clock): Promise<void> {
  const { signal } = connection;
  const { ending, delayMs } = response;
  const gapMs = response.gapMs || (ending === "repeat" ? 1 : 0);
  if (ending === "reset") throw Object.assign(new Error("socket hang up"), { code: "ECONNRESET" });
  if (delayMs) await sleep(clock, delayMs, signal);
  if (signal.aborted) return;
  connection.start(response.status, response.headers);
  const writes = gapMs ? response.events : [response.events.join("")];
  do {
    for (const text of writes) {
      if (signal.aborted || !connection.send(text)) return;
      if (gapMs) await sleep(clock, gapMs, signal);
    }
  } while (ending === "repeat");
  if (ending === "hang" && !signal.aborted) await once(signal, "abort");
}
