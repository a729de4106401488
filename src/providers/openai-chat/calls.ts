import { parseJson } from "../../core/json.ts";
import type { RawToolCall } from "../types.ts";

/** One entry of a delta's `tool_calls`. */
export interface CallPiece {
  index: number | undefined;
  id: string;
  name: string;
  args: string;
  /** Its place in the delta's list. */
  position: number;
}

/** Finds the call that a piece belongs to. Servers leave out, repeat and vary indexes, ids and names. */
export class CallSorter {
  /** By index, or by id where the server sends no index. */
  readonly #calls = new Map<unknown, RawToolCall>();
  #last: RawToolCall | undefined;
  /** A whole call whose name has come again. That is an echo, unless new arguments follow. */
  #namedAgain: RawToolCall | undefined;

  constructor(private readonly open: (id: string, name: string) => RawToolCall) {}

  callOf(piece: CallPiece): RawToolCall {
    const { index, id, name, args } = piece;
    const key = index ?? id;
    const known = this.#calls.get(key) ?? this.#unkeyed(piece);
    const startsAnew = known !== undefined && this.#startsAnother(known, piece);
    const call = known && !startsAnew ? known : this.open(id, name || (known?.name ?? ""));
    if (key !== "") this.#calls.set(key, call);
    this.#last = call;
    if (args.trim() !== "") this.#namedAgain = undefined;
    call.id ||= id;
    // A name may come in pieces too, or as all of it so far.
    if (name && call.arguments === "") call.name = name.startsWith(call.name) ? name : call.name + name;
    call.name ||= name;
    return call;
  }

  /** With no key, or with a new index or id on every delta, a piece goes on with the last call. */
  #unkeyed({ index, id, name }: CallPiece): RawToolCall | undefined {
    const last = this.#last;
    if (index === undefined && id === "") return last;
    return last && !name && (index === undefined || id === "" || id === last.id) && !isClosed(last) ? last : undefined;
  }

  #startsAnother(call: RawToolCall, { index, id, name, args, position }: CallPiece): boolean {
    if (!name || !call.name) return this.#namedAgain === call && args.trimStart().startsWith("{");
    const isOwn = index === undefined ? id !== "" && position === 0 : id === "" || id === call.id;
    if (call.arguments === "") return name !== call.name && !isOwn;
    if (!isClosed(call)) return false;
    if (!isOwn || name !== call.name) return true;
    // Some servers give every call one index and one id. Others send the arguments again, closed too early at first.
    const begun = (call.resent ?? call.arguments).replace(/["}\]\s]{1,64}$/, "");
    if (begun === "{" || args.startsWith(begun)) return false;
    this.#namedAgain = call;
    return args.trimStart().startsWith("{");
  }
}

function isClosed({ arguments: joined, resent }: RawToolCall): boolean {
  return [joined, resent].some((args) => args?.trimEnd().endsWith("}") && parseJson(args) !== undefined);
}
