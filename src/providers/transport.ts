import type { ClientRequest, IncomingMessage } from "node:http";
import { onAbort } from "../core/signals.ts";
import { readBody } from "./reads.ts";
import { type Route, Routes } from "./routes.ts";
import type { HttpReceiver, HttpRequest, Transport } from "./types.ts";

/** After the receiver has had enough, the rest of a body gets this long and this large before its socket is given up. */
const DRAIN_MS = 1000;
const DRAIN_BYTES = 16_384;
const MOST_RESENDS = 3;

/** Sends over kept-alive sockets, none of which holds the process open while it is idle. */
export function createHttpTransport(env: NodeJS.ProcessEnv = process.env): Transport & { close(): void } {
  const routes = new Routes(env);
  const by =
    (method: string): Transport =>
    async (request, receiver) => {
      let url: string | undefined = request.url;
      for (let resends = 0; url !== undefined; resends++) {
        const route = await routes.to(url);
        url = await receive(send(route, method, request), url, request.signal, receiver, resends);
      }
    };
  return Object.assign(by("POST"), { get: by("GET"), close: () => routes.close() });
}

function send(route: Route, method: string, { headers, body, signal }: HttpRequest): ClientRequest {
  signal.throwIfAborted();
  const length = body.reduce((sum, piece) => sum + piece.length, 0);
  const outgoing = route(method, headers, length);
  // Node holds these writes back until it has a socket, and then sends them in one system call.
  for (const piece of body) outgoing.write(piece);
  return outgoing.end();
}

/** Resolves to a URL when the request must be sent again, and the receiver has then heard nothing. */
function receive(
  outgoing: ClientRequest,
  url: string,
  signal: AbortSignal,
  receiver: HttpReceiver,
  resends: number,
): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    let state: "waiting" | "reading" | "settled" = "waiting";
    let stopListening: (() => void) | undefined;
    let handOver: (() => void) | undefined;

    const settle = (resendTo?: string): void => {
      if (state === "settled") return;
      state = "settled";
      stopListening?.();
      resolve(resendTo);
    };
    const fail = (error: unknown): void => {
      if (state === "settled") return;
      reject(error);
      settle();
      outgoing.destroy();
    };

    /** What arrived before the fault is heard first, and may be all that is wanted. */
    const onFault = (error: unknown): void => {
      handOver?.();
      fail(error);
    };

    const read = (response: IncomingMessage): void => {
      state = "reading";
      receiver.onResponse(response.statusCode ?? 0, response.headers);
      handOver = readBody(response, (chunks) => {
        try {
          if (state !== "reading" || (receiver.onChunks?.(chunks) ?? receiver.onData(Buffer.concat(chunks)))) return;
          settle();
          drain(response);
        } catch (error) {
          fail(error);
        }
      });
      response.on("end", () => {
        handOver?.();
        settle();
      });
    };

    outgoing.on("error", (error: NodeJS.ErrnoException) => {
      // A failed write proves that the server never had the whole request. A reset that comes later proves nothing.
      const stale = state === "waiting" && outgoing.reusedSocket && error.syscall === "write";
      if (stale && resends === 0) settle(url);
      else onFault(error);
    });
    outgoing.on("response", (response) => {
      response.on("error", onFault);
      // llama.cpp promises to keep the socket and then closes it after a stream, under the next request.
      if (response.headers.server === "llama.cpp") outgoing.shouldKeepAlive = false;
      try {
        const moved = resends < MOST_RESENDS ? sameOriginRedirect(response, url) : undefined;
        if (moved === undefined) return read(response);
        settle(moved);
        drain(response);
      } catch (error) {
        fail(error);
      }
    });
    stopListening = onAbort(signal, () => fail(signal.reason));
  });
}

/** A redirect to any other origin would hand it the key, and is left for the receiver to report. */
function sameOriginRedirect({ statusCode, headers: { location } }: IncomingMessage, from: string): string | undefined {
  if ((statusCode !== 307 && statusCode !== 308) || !location || !URL.canParse(location, from)) return undefined;
  const target = new URL(location, from);
  return target.origin === new URL(from).origin ? target.href : undefined;
}

/** Reads a body to its end in the background, so that its socket returns to the pool. */
function drain(response: IncomingMessage): void {
  if (response.complete) return void response.resume();
  const timer = setTimeout(() => response.destroy(), DRAIN_MS).unref();
  let left = DRAIN_BYTES;
  response.socket?.unref();
  response.on("close", () => clearTimeout(timer));
  response.on("data", (chunk: Buffer) => {
    left -= chunk.length;
    if (left < 0) response.destroy();
  });
}
