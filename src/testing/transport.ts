import { systemClock } from "../core/clock.ts";
import type { Transport } from "../providers/types.ts";
import { ScriptEngine } from "./engine.ts";
import { type Connection, play } from "./response.ts";
import type { Scripted, ScriptOptions } from "./types.ts";

export type ScriptedTransport = Transport & Scripted;

/** Only a name for the config: nothing connects to it. */
const ORIGIN = "http://127.0.0.1:9";

/** Plays a script with no socket. It answers every request of the runner that it is given to, whatever the provider. */
export function scriptedTransport(options: ScriptOptions): ScriptedTransport {
  const engine = new ScriptEngine(options);
  const transport: Transport = async ({ url, headers, body, signal }, receiver) => {
    signal.throwIfAborted();
    const connection: Connection = {
      signal,
      start: (status, responseHeaders) => receiver.onResponse(status, responseHeaders),
      send: (text) => receiver.onData(Buffer.from(text)),
    };
    const named = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    const response = await unlessAborted(engine.respond(url, named, Buffer.concat(body).toString()), signal);
    await play(response, connection, options.clock ?? systemClock);
    signal.throwIfAborted();
  };
  return Object.assign(transport, engine.describe(ORIGIN));
}

/** An async script may take for ever. */
function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
