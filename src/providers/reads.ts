// A model's stream is one read from the network for each token. Node's streams give each read a new 64 KB buffer and
// two turns of `nextTick`, a tenth of a run's CPU. Neither is of use to a reader that takes every chunk at once.
import type { Agent, IncomingMessage } from "node:http";
import type { OnReadOpts } from "node:net";

const READ_BYTES = 65_536;
const RESOLVED = Promise.resolve();
/** Bun and Deno have HTTP clients of their own, which need their streams. */
const IS_NODE = !process.versions.bun && !process.versions.deno;

/** Makes the agent's sockets read into one buffer, and give what they read straight to their listeners. */
export function withDirectReads(agent: Agent): Agent {
  if (!IS_NODE) return agent;
  const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  const connect = agent.createConnection.bind(agent);
  agent.createConnection = (options, onCreated) => {
    const onread: OnReadOpts = {
      buffer,
      callback(length) {
        // A copy, since a listener such as an HTTP mock may keep it.
        socket?.emit("data", Buffer.from(buffer.subarray(0, length)));
        return true;
      },
    };
    const socket = connect(Object.assign({}, options, { onread }), onCreated);
    return socket;
  };
  return agent;
}

/**
 * Gives `take` the chunks that arrived together, of which each event is one. Once it returns `false`, the rest of the
 * body is left in the response.
 */
export function readBody(response: IncomingMessage, take: (chunks: Buffer[]) => boolean, onEnd: () => void): void {
  let arrived: Buffer[] | undefined;
  const { push } = response;

  function gather(chunk: Buffer | null): boolean {
    if (chunk === null) return push.call(response, null);
    if (arrived) arrived.push(chunk);
    else {
      arrived = [chunk];
      void RESOLVED.then(handOver);
    }
    return true;
  }

  function handOver(): void {
    const chunks = arrived;
    arrived = undefined;
    if (!chunks || take(chunks)) return;
    response.push = push;
    response.off("data", gather);
  }

  // Not a function literal: V8 would make that in old space, where it keeps the whole reply until a full collection.
  if (IS_NODE) response.push = gather;
  response.on("data", gather).on("end", () => {
    handOver();
    onEnd();
  });
}
