// The input items of a Responses request.
import * as is from "../../../config/shape.ts";
import type { JsonObject } from "../../../core/json.ts";
import { type Content, type Message, textContent, textOf } from "../../../core/messages.ts";
import { providerToolPart } from "../../../core/provider-tools.ts";
import { argumentsOf, filePart, imagePart, unknownPart, unlessEmpty, withFields } from "../../parts.ts";
import { byType, keeping, textOrList } from "../../shapes.ts";
import type { Part } from "../codec.ts";
import { flatName } from "./tools.ts";

export const API = "openai-responses";

type Texts<Key extends string> = Partial<Record<Key, string>>;
type Piece = JsonObject & Texts<"type" | "text" | "refusal" | "image_url" | "file_data" | "file_url" | "filename">;

export type Item = JsonObject &
  Texts<"type" | "id" | "role" | "call_id" | "name" | "namespace" | "arguments" | "input" | "encrypted_content"> & {
    content?: string | Piece[];
    output?: string | Piece[];
    summary?: Piece[];
  };

const texts = (...names: string[]): Record<string, is.Shape> =>
  Object.fromEntries(names.map((name) => [name, is.text]));
const piece = keeping(texts("type", "text", "refusal", "image_url", "file_data", "file_url", "filename"), ["type"]);
const message = keeping({ role: is.oneOf("system", "developer", "user", "assistant"), content: textOrList(piece) }, [
  "role",
]);
const call = keeping(texts("call_id", "name", "namespace", "arguments", "input"), ["call_id", "name"]);
const result = keeping({ call_id: is.text, output: textOrList(piece) }, ["call_id"]);
const typed = byType({
  message,
  function_call: call,
  custom_tool_call: call,
  function_call_output: result,
  custom_tool_call_output: result,
  reasoning: keeping({ summary: is.list(piece), content: is.list(piece), encrypted_content: is.text }),
  item_reference: keeping({ id: is.text }, ["id"]),
});
export const item = is.either(typed, message, (value) => (value as Item | null)?.role !== undefined);

export const isPrompt = ({ role }: Item): boolean => role === "system" || role === "developer";

export function contentOf(given: string | Piece[] = []): Content {
  return typeof given === "string" ? textContent(given) : given.map(partOf);
}

function partOf(given: Piece): Content[number] {
  const { type, text = given.refusal, image_url, file_data: data, file_url: url, filename: name, ...others } = given;
  if (text !== undefined) return withFields({ type: "text", text }, API, type === "input_text" ? others : {});
  if (image_url) return withFields(imagePart(image_url), API, others);
  if (data || url) return withFields(filePart(data ? { data, name } : { url, name }), API, others);
  return unknownPart(API, given);
}

/** The items that a model wrote in a row make one message. `resolve` finds what an `item_reference` names. */
export async function historyOf(items: readonly Item[], resolve: (id: string) => Promise<Part[]>): Promise<Message[]> {
  const history: Message[] = [];
  for (const each of items) {
    if (each.role && each.role !== "assistant") history.push({ role: "user", content: contentOf(each.content) });
    else if (each.type === "function_call_output" || each.type === "custom_tool_call_output") {
      history.push({
        role: "toolResult",
        toolCallId: each.call_id ?? "",
        toolName: "unknown",
        content: contentOf(each.output),
      });
    } else {
      const parts = each.type === "item_reference" ? await resolve(each.id ?? "") : outputParts(each);
      const last = history.at(-1);
      if (last?.role === "assistant") last.content.push(...parts);
      else if (parts.length > 0) history.push({ role: "assistant", content: parts });
    }
  }
  return history;
}

function outputParts(given: Item): Part[] {
  const { type, role, call_id: id = "", name = "", namespace, summary = [], content, encrypted_content } = given;
  if (role) {
    const opaque = unlessEmpty({ phase: given.phase });
    return [{ type: "text", text: textOf(contentOf(content)), ...(opaque && { opaque }) }];
  }
  if (type === "function_call" || type === "custom_tool_call") {
    const args = type === "function_call" ? argumentsOf(given.arguments) : { input: given.input };
    return [{ type: "toolCall", id, name: flatName(name, namespace), arguments: args }];
  }
  if (type !== "reasoning") {
    const { id: _, status: __, ...readable } = given;
    return [providerToolPart(String(type), "ran", readable, given)];
  }
  // A summary alone cannot be sent back.
  const opaque = encrypted_content ? { summary, encrypted_content } : content?.length && { content };
  return opaque ? [{ type: "reasoning", text: textOf(contentOf(summary)), opaque }] : [];
}
