import type { Fault, ScriptedReply } from "./types.ts";

const UNFINISHED = "This answer never reaches its";

export function replyOf(turn: string | ScriptedReply): ScriptedReply {
  return typeof turn === "string" ? { text: turn } : turn;
}

/** Turns that fail. Each is sent in the words and the shape of the request's protocol. */
export const faults = {
  rateLimit: (options: { retryAfterMs?: number } = {}): Fault => ({ fault: "rateLimit", ...options }),
  overloaded: (): Fault => ({ fault: "overloaded" }),
  serverError: (): Fault => ({ fault: "serverError" }),
  auth: (): Fault => ({ fault: "auth" }),
  billing: (): Fault => ({ fault: "billing" }),
  modelNotFound: (): Fault => ({ fault: "modelNotFound" }),
  badRequest: (message = "The request is malformed."): Fault => ({ fault: "badRequest", message }),
  contentPolicy: (): Fault => ({ fault: "contentPolicy" }),
  /** Says that the prompt is too long, whatever its size. */
  overflow: (): Fault => ({ fault: "overflow" }),
  /** Drops the connection with no response. */
  reset: (): Fault => ({ fault: "reset" }),
  /** Streams the turn, then ends the response without the protocol's end marker. */
  cut: (turn: string | ScriptedReply = UNFINISHED): Fault => ({ fault: "cut", reply: replyOf(turn) }),
  /** Streams the turn, then an error event, all under status 200. */
  streamError: (turn: string | ScriptedReply = UNFINISHED): Fault => ({ fault: "streamError", reply: replyOf(turn) }),
  /** Streams the turn, then stays open and silent. */
  stall: (turn: string | ScriptedReply = {}): Fault => ({ fault: "stall", reply: replyOf(turn) }),
  /** Sends keep-alives for ever, `gapMs` apart, and no content. */
  keepAlives: ({ gapMs = 50 }: { gapMs?: number } = {}): Fault => ({ fault: "keepAlives", reply: { gapMs } }),
  /** Any response at all. A `body` that is not a string is sent as JSON. */
  http: (status: number, body: unknown = "", headers: Record<string, string> = {}): Fault => ({
    fault: "http",
    status,
    body,
    headers,
  }),
};
