// Responses that a later request may name. Each is a small session of its tenant's, so every gateway finds it.
import { copyJson, isObject, type JsonObject } from "../../../core/json.ts";
import { type Message, textOf } from "../../../core/messages.ts";
import { headOf } from "../../../core/text.ts";
import type { Runner } from "../../../runner/runner.ts";
import { HttpError } from "../../errors.ts";
import type { Call } from "../../route.ts";
import type { Part } from "../codec.ts";
import type { ToolName } from "./tools.ts";

const RESPONSE_ID = /^resp_[0-9a-f]{32}$/;
/** An item's id holds that of its response, and its place there. */
const ITEM_ID = /^[a-z]+_([0-9a-f]{32})_(\d+)$/;
const SHOWN_CHARS = 2000;

/** It never changes, and holds only what is new since `previous`. */
export interface KeptResponse {
  previous?: string;
  input: Message[];
  output: Part[];
  /** The response as the client got it, but for its output. */
  envelope: JsonObject;
  /** How the client knows the tools that were called. */
  names: [string, ToolName][];
}

export const itemIdOf = (prefix: string, responseId: string, index: number): string =>
  `${prefix}_${responseId.slice("resp_".length)}_${index}`;

export async function keepResponse({ runner, caller }: Call, id: string, kept: KeptResponse): Promise<void> {
  const { secrets } = runner.settings;
  const response = copyJson(kept, (text) => secrets.redact(text));
  // The two messages are for a person who looks at the session.
  const shown = (content: Message["content"] = []): string => headOf(textOf(content).trim(), SHOWN_CHARS) || "…";
  const messages = [
    { role: "user" as const, content: shown(kept.input.at(-1)?.content) },
    {
      role: "assistant" as const,
      content: [{ type: "text" as const, text: shown(kept.output), opaque: { response } }],
    },
  ];
  await runner.sessions.seed(id, messages, { tenant: caller.tenant });
}

/** `tenant` is `null` for none, and `undefined` for any. */
async function findResponse(runner: Runner, id: string, tenant?: string | null): Promise<KeptResponse | undefined> {
  const [, entry] = (RESPONSE_ID.test(id) && (await runner.store.read(id))?.entries) || [];
  if (entry?.type !== "message" || !entry.totals) return undefined;
  if (tenant !== undefined && tenant !== (entry.totals.tenant ?? null)) return undefined;
  const [part] = entry.message.content;
  const response = part?.type === "text" && part.opaque?.response;
  return isObject(response) ? (response as unknown as KeptResponse) : undefined;
}

export async function requireResponse(runner: Runner, id: string, tenant?: string | null): Promise<KeptResponse> {
  const response = await findResponse(runner, id, tenant);
  if (!response) throw notKept("response_not_found", "response", id);
  return response;
}

/** Of any tenant. */
export async function deleteResponse({ runner, outputs }: Call, id: string): Promise<void> {
  await requireResponse(runner, id);
  await runner.sessions.delete(id);
  for (const key of [...outputs.keys()]) if (key.includes(id)) outputs.delete(key);
}

/** The conversation up to the end of that response. */
export async function conversationUpTo(call: Call, id: string | undefined): Promise<Message[]> {
  const chain: KeptResponse[] = [];
  for (let next = id; next !== undefined; next = chain.at(-1)?.previous) {
    const response = await findResponse(call.runner, next, call.caller.tenant ?? null);
    if (!response) throw notKept("previous_response_not_found", "response", next);
    chain.push(response);
  }
  return chain.reverse().flatMap(({ input, output }) => [...input, { role: "assistant" as const, content: output }]);
}

/** Reasoning that is gone is left out. A request names the same responses again and again, so their output is cached. */
export async function resolveItem(call: Call, id: string): Promise<Part[]> {
  const [, response, index] = ITEM_ID.exec(id) ?? [];
  const key = JSON.stringify([call.caller.tenant, `resp_${response}`]);
  if (!call.outputs.has(key)) {
    call.outputs.set(key, (await findResponse(call.runner, `resp_${response}`, call.caller.tenant ?? null))?.output);
  }
  const output = call.outputs.get(key);
  const part = output?.[Number(index)];
  if (!part && !id.startsWith("rs_")) throw notKept("item_not_found", "item", id);
  return part && (part.type !== "reasoning" || part.opaque) ? [part] : [];
}

function notKept(code: string, what: string, id: string): HttpError {
  const cure = code === "response_not_found" ? "" : " Send the whole conversation.";
  const why = `It was made with store: false, or has been deleted.${cure}`;
  return new HttpError(404, code, `There is no ${what} ${JSON.stringify(id.slice(0, 100))}. ${why}`);
}
