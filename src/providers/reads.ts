// A model's stream is one read from the network for each token, so the way from the socket to the reader is kept short.
import type { IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { IS_NODE, stream } from "../core/node.ts";

const { push } = stream.Readable.prototype;
const RESOLVED = Promise.resolve();

/** Gives `take` the chunks of each read together. The function that it returns hands over at once what has arrived. */
export function readBody(response: IncomingMessage, take: (chunks: Buffer[]) => void): () => void {
  let arrived: Buffer[] | undefined;

  function gather(chunk: Buffer): void {
    if (arrived) arrived.push(chunk);
    else {
      arrived = [chunk];
      void RESOLVED.then(handOver);
    }
  }

  function handOver(): void {
    const chunks = arrived;
    arrived = undefined;
    if (chunks) take(chunks);
  }

  shorten(response);
  shorten(response.socket);
  response.on("data", gather);
  return handOver;
}

/** Not where the client fetches a chunk only when its stream asks, as on Bun and Deno, nor over a mock's own `push`. */
function shorten(readable: Readable): void {
  if (IS_NODE && readable.push === push) readable.push = pushWithoutTick;
}

/** Node's `push` also takes a turn of `nextTick` to ask for more, which a socket gives unasked. That is paid for each token. */
function pushWithoutTick(this: Readable, chunk: unknown, encoding?: BufferEncoding): boolean {
  if (!(chunk instanceof Buffer && this.readableFlowing && this.readableLength === 0)) {
    return push.call(this, chunk, encoding);
  }
  this.emit("data", chunk);
  return true;
}
