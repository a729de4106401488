import { sha256 } from "../../core/hash.ts";
import type { ToolCallPart } from "../../core/messages.ts";
import { readsCallIds } from "../families.ts";
import { quirksOf } from "../presets.ts";
import type { ModelRequest } from "../types.ts";

/** Every protocol takes these. */
const COMMON_ID = /^[\w-]{1,40}$/;
const PORTABLE_ID = /^[A-Za-z0-9]{9}$/;
const KIMI_ID = /^functions\.[\w-]+:\d+$/;

export function wantsStrictHistory(request: ModelRequest): boolean {
  return request.portable || quirksOf(request.model.provider).strictHistory === true;
}

/** The ids under which the calls of one conversation go to one model. */
export class CallIds {
  readonly #sent = new Map<string, string>();
  readonly #taken = new Set<string>();

  /** `own`: this model made the call, and so gets its id back as it was. */
  ofCall(call: ToolCallPart, own: boolean, request: ModelRequest): string {
    const id = this.#sent.get(call.id) ?? this.#choose(call, own, request);
    this.#sent.set(call.id, id);
    this.#taken.add(id);
    return id;
  }

  ofResult(callId: string): string {
    return this.#sent.get(callId) ?? hashed(callId);
  }

  #choose({ id, name }: ToolCallPart, own: boolean, request: ModelRequest): string {
    if (wantsStrictHistory(request)) return PORTABLE_ID.test(id) ? id : hashed(id);
    if (!readsCallIds(request.model)) return own || COMMON_ID.test(id) ? id : hashed(id);
    let chosen = id;
    for (let n = this.#taken.size; !KIMI_ID.test(chosen) || this.#taken.has(chosen); n++) {
      chosen = `functions.${wireName(name)}:${n}`;
    }
    return chosen;
  }
}

/** A model may have called a tool that does not exist, by a name that no provider takes back. */
export function wireName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "_";
}

/** A hash, so that the next process sends the same bytes. */
function hashed(id: string): string {
  return sha256(id, "base64").replace(/\W/g, "").slice(0, 9);
}
