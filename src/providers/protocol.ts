import type { JsonObject } from "../core/json.ts";
import type { Usage } from "../core/usage.ts";
import type { Turn } from "./request/turns.ts";
import type { ReplyReader } from "./response/reader.ts";
import type { ModelRequest, StreamObserver } from "./types.ts";

/** One wire protocol: how to ask, and how to read the answer. */
export interface Protocol {
  url(request: ModelRequest): string;
  headers(request: ModelRequest): Record<string, string>;
  /** The field that holds the history. Whatever `fields` puts there goes before it. */
  historyField: string;
  /** The body without the history. `unsignedTurn`: a tool turn is open, and this model's thinking does not lead it. */
  fields(request: ModelRequest, unsignedTurn: boolean): JsonObject;
  /** Puts right what the config's and the learned parameters have left inconsistent. */
  reconcile?(fields: JsonObject, request: ModelRequest): void;
  /** Called once for each turn, so it may depend only on the model, `portable` and `parameters`. */
  renderTurn(turn: Turn, previous: Turn | undefined, request: ModelRequest): JsonObject[];
  /** Whether to add cache marks. If so, each user turn must end in a list of blocks. */
  marksCache?(request: ModelRequest): boolean;
  /** A paused reply goes on from a token, and is itself left out of that request. */
  resumesByToken?: boolean;
  /** Whether a reply that claims to be whole was in fact cut by a limit. */
  hidesCut?(request: ModelRequest, usage: Usage): boolean;
  /** For a stream in another framing: gives a function that turns its bytes into server-sent events. */
  createUnframer?(): (chunk: Uint8Array) => Uint8Array;
  createReader(observer: StreamObserver): ReplyReader;
}
