import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type Clock, systemClock } from "../core/clock.ts";
import { ScriptEngine } from "./engine.ts";
import { type Connection, play } from "./response.ts";
import type { Scripted, ScriptOptions } from "./types.ts";

export interface ScriptedProvider extends Scripted {
  /** Drops every connection. Safe to call twice. */
  close(): Promise<void>;
}

/** Serves a script on a free loopback port. */
export async function scriptedProvider(options: ScriptOptions): Promise<ScriptedProvider> {
  const engine = new ScriptEngine(options);
  const server = createServer((request, response) => {
    serve(engine, options.clock ?? systemClock, request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    ...engine.describe(`http://127.0.0.1:${port}`),
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

async function serve(
  engine: ScriptEngine,
  clock: Clock,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  const connection: Connection = {
    signal: gone.signal,
    start: (status, headers) => response.writeHead(status, headers).flushHeaders(),
    send(chunk) {
      response.write(chunk);
      return true;
    },
  };
  const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, String(value)]));
  const url = `http://${headers.host}${request.url}`;
  await play(await engine.respond(url, headers, await text(request)), connection, clock);
  response.end();
}
