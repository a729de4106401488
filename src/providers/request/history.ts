import type { JsonObject } from "../../core/json.ts";
import { isProviderTool, type Message } from "../../core/messages.ts";
import type { Protocol } from "../protocol.ts";
import type { ModelRequest } from "../types.ts";
import { ByteList } from "./byte-list.ts";
import { CallIds } from "./call-ids.ts";
import { toWire } from "./encode.ts";
import { resumeOf } from "./resume.ts";
import { absorb, type Turn, turnOf, userSays } from "./turns.ts";

/** Providers want the user to speak first and last. */
const OPENING = userSays("(The conversation begins.)");
const CLOSING = userSays("Continue.");

export const CACHE_MARK = { type: "ephemeral" };
const MARK_BYTES = Buffer.from(`,"cache_control":${JSON.stringify(CACHE_MARK)}`);
/** What closes a user turn after the last field of its last block. */
const TURN_END = "}]}".length;

interface Entry {
  turn: Turn;
  /** How many messages, and how many bytes, the history holds up to the end of this turn. */
  messages: number;
  bytes: number;
  unsignedTurn: boolean;
}

/** A conversation as the bytes of a JSON list without its brackets. Each turn is rendered and encoded once. */
export class History {
  readonly #protocol: Protocol;
  readonly #messages: Message[] = [];
  readonly #entries: Entry[] = [];
  readonly #ids = new CallIds();
  readonly #bytes = new ByteList();

  constructor(protocol: Protocol) {
    this.#protocol = protocol;
  }

  /** Whether a tool turn is open that this model's thinking does not lead. */
  get unsignedTurn(): boolean {
    return this.#entries.at(-1)?.unsignedTurn ?? false;
  }

  /** Keeps the turns whose messages are the same objects as before, and renders the rest. */
  update(request: ModelRequest): void {
    const { messages } = request;
    const known = this.#messages;
    const entries = this.#entries;
    const same = commonLength(known, messages);
    while ((entries.at(-1)?.messages ?? 0) > same) entries.pop();
    known.length = entries.at(-1)?.messages ?? 0;

    let open: Pick<Entry, "turn" | "messages"> | undefined;
    for (const message of messages.slice(known.length)) {
      known.push(message);
      const turn = turnOf(message, request, this.#ids);
      if (!turn) continue;
      if (!open && entries.at(-1)?.turn.role === turn.role) open = entries.pop();
      if (open && absorb(open.turn, turn)) open.messages = known.length;
      else {
        if (open) this.#append(open.turn, open.messages, request);
        open = { turn, messages: known.length };
      }
    }
    if (open) this.#append(open.turn, open.messages, request);
  }

  pieces(request: ModelRequest): Uint8Array[] {
    const resumes = this.#entries.at(-1)?.turn.role === "assistant" && resumeOf(request) !== undefined;
    const last = this.#entries.at(resumes && this.#protocol.resumesByToken ? -2 : -1);
    const pieces: Uint8Array[] = [];
    let from = 0;
    for (const at of this.#protocol.marksCache?.(request) ? this.#markOffsets() : []) {
      pieces.push(...this.#bytes.slice(from, at), MARK_BYTES);
      from = at;
    }
    if (last) pieces.push(...this.#bytes.slice(from, last.bytes));
    if (last?.turn.role !== "user" && !resumes) {
      pieces.push(Buffer.from(this.#json(this.#protocol.renderTurn(CLOSING, last?.turn, request), request)));
    }
    return pieces;
  }

  /** The last user turn writes the cache. The one before it finds the cache, however many blocks came between. */
  #markOffsets(): number[] {
    const userTurns = this.#entries.slice(-3).filter((entry) => entry.turn.role === "user");
    return userTurns.map((entry) => entry.bytes - TURN_END);
  }

  #append(turn: Turn, messages: number, request: ModelRequest): void {
    const previous = this.#entries.at(-1);
    const items = this.#protocol.renderTurn(turn, previous?.turn, request);
    if (!previous && turn.role === "assistant") {
      items.unshift(...this.#protocol.renderTurn(OPENING, undefined, request));
    }
    this.#bytes.truncate(previous?.bytes ?? 0);
    this.#bytes.append(this.#json(items, request));
    this.#entries.push({ turn, messages, bytes: this.#bytes.length, unsignedTurn: isUnsigned(turn, previous) });
  }

  #json(items: JsonObject[], request: ModelRequest): string {
    const list = toWire(items, request.model).slice(1, -1);
    return this.#entries.length > 0 ? `,${list}` : list;
  }
}

function commonLength(known: readonly Message[], messages: readonly Message[]): number {
  let length = 0;
  while (length < known.length && known[length] === messages[length]) length++;
  return length;
}

/** A tool turn runs from a user's own words through every call and result that follows. */
function isUnsigned(turn: Turn, previous: Entry | undefined): boolean {
  if (turn.role === "user") return turn.results.length > 0 && previous?.unsignedTurn === true;
  const opensTurn = previous?.turn.role !== "user" || previous.turn.results.length === 0;
  const [first] = turn.content;
  return opensTurn ? first?.type !== "reasoning" || isProviderTool(first) : turn.foreign || previous.unsignedTurn;
}
