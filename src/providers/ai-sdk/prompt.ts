// The neutral history as the AI SDK's specification has it.
import type { JsonObject } from "../../core/json.ts";
import { type Content, isFile, isProviderTool } from "../../core/messages.ts";
import { CallIds } from "../request/call-ids.ts";
import { type AssistantTurn, absorb, displaced, resultText, type Turn, turnOf, userSays } from "../request/turns.ts";
import { asObject } from "../response/fields.ts";
import type { ModelRequest } from "../types.ts";

export function promptOf(request: ModelRequest, version: string): JsonObject[] {
  const ids = new CallIds();
  const turns: Turn[] = [];
  for (const message of request.messages) {
    const [last, turn] = [turns.at(-1), turnOf(message, request, ids)];
    if (turn && !(last && absorb(last, turn))) turns.push(turn);
  }
  if (turns.at(-1)?.role !== "user") turns.push(userSays("Continue."));
  return turns.flatMap((turn) => messagesOf(turn, version));
}

function messagesOf(turn: Turn, version: string): JsonObject[] {
  if (turn.role === "assistant") return [{ role: "assistant", content: turn.content.map(outputPart) }];
  const results = turn.results.map((result) => ({
    type: "tool-result",
    toolCallId: result.toolCallId,
    toolName: result.toolName,
    output: { type: result.isError ? "error-text" : "text", value: resultText(result) },
  }));
  // Many providers take images and files only from the user, and turn any in a result into JSON text.
  const said = [...displaced(turn.results), ...turn.content].map((part) => inputPart(part, version));
  return [
    { role: "tool", content: results },
    { role: "user", content: said },
  ].filter(({ content }) => content.length > 0);
}

function outputPart(part: AssistantTurn["content"][number]): JsonObject {
  if (isProviderTool(part)) return asObject(part.opaque);
  const providerOptions = part.opaque?.providerMetadata;
  if (part.type !== "toolCall") return { type: part.type, text: part.text, providerOptions };
  return { type: "tool-call", toolCallId: part.id, toolName: part.name, input: part.arguments, providerOptions };
}

function inputPart(part: Content[number], version: string): JsonObject {
  const file: { mimeType?: string; name?: string; data?: string; url?: string } | undefined =
    part.type === "image" ? part : isFile(part) ? part.file : undefined;
  if (!file) return { type: "text", text: part.type === "text" ? part.text : "" };
  const url = file.url === undefined ? undefined : new URL(file.url);
  const tagged = url ? { type: "url", url } : { type: "data", data: file.data };
  const data = version === "v4" ? tagged : (url ?? file.data);
  return { type: "file", mediaType: file.mimeType ?? "image/*", filename: file.name, data };
}
