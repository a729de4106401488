import { isObject, type JsonObject } from "../../core/json.ts";
import type { ReasoningPart, TextPart } from "../../core/messages.ts";
import type { Usage } from "../../core/usage.ts";
import { asArguments, asCount, asList, asObject, asText, joinParts } from "../response/fields.ts";
import { ReplyReader, usageOf } from "../response/reader.ts";
import type { RawToolCall, Reply } from "../types.ts";
import { CallSorter } from "./calls.ts";

/** Any other reason is an ordinary stop. */
const FINISHES = new Map<string, Reply["finish"]>([
  ["length", "length"],
  ["max_tokens", "length"],
  ["model_length", "window"],
  ["model_context_window_exceeded", "window"],
  ["content_filter", "refusal"],
  ["sensitive", "refusal"],
  ["malformed_function_call", "malformed_call"],
  ["error", "error"],
  ["abort", "error"],
  ["network_error", "error"],
  ["insufficient_system_resource", "error"],
]);

/** Either a finish reason or `[DONE]` makes the reply whole, because some servers send only one of them. */
export class ChatReader extends ReplyReader {
  readonly #reasoning = this.add<ReasoningPart>({ type: "reasoning", text: "" });
  readonly #text = this.add<TextPart>({ type: "text", text: "" });
  readonly #details: JsonObject[] = [];
  readonly #calls = new CallSorter((id, name) => {
    this.progress(id.length + name.length);
    return this.add<RawToolCall>({ type: "toolCall", id, name, arguments: "" });
  });
  #sawMessage = false;
  #refused = false;

  readEvent(chunk: JsonObject): void {
    const choice = asList(chunk.choices)[0];
    if (isObject(choice)) this.#readChoice(choice);
    const usage = chunk.usage ?? asObject(chunk.x_groq).usage ?? asObject(choice).usage;
    if (isObject(usage)) this.usage = readUsage(usage);
  }

  readWhole(body: JsonObject): void {
    this.readEvent(body);
    if (Array.isArray(body.choices) && !asObject(body.choices[0]).delta) this.readMarker("[DONE]");
  }

  override readMarker(marker: string): void {
    if (marker !== "[DONE]") return;
    this.finish ??= this.#refused ? "refusal" : this.#sawMessage ? "stop" : "no_message";
    this.ended = true;
  }

  #readChoice(choice: JsonObject): void {
    const delta = choice.delta ?? choice.message;
    if (isObject(delta)) this.#readDelta(delta);
    if (choice.error) this.error = { error: choice.error };
    const reason = asText(choice.finish_reason);
    if (reason === "") return;
    this.claimsCalls ||= /^(tool_calls?|tool_use|function_call)$/i.test(reason);
    // A later `stop` does not undo an earlier `length`.
    this.finish = FINISHES.get(reason.toLowerCase()) ?? this.finish ?? (this.#refused ? "refusal" : "stop");
  }

  #readDelta(delta: JsonObject): void {
    const { content, reasoning_content, refusal, tool_calls, reasoning_details } = delta;
    this.#sawMessage = true;
    if (reasoning_content) this.#reasoning.opaque ??= { field: "reasoning_content" };
    this.extend(this.#reasoning, asText(reasoning_content || delta.reasoning));
    if (reasoning_details) for (const detail of asList(reasoning_details)) this.#readDetail(asObject(detail));
    if (typeof content === "string") this.extend(this.#text, content);
    else for (const chunk of asList(content)) this.#readChunk(asObject(chunk));
    if (refusal || tool_calls || delta.annotations || delta.function_call) this.#readBesideWords(delta);
  }

  /** Apart from the rest, which is all that most deltas need. */
  #readBesideWords(delta: JsonObject): void {
    const { refusal, tool_calls } = delta;
    for (const annotation of asList(delta.annotations)) {
      const { url, title, content: quote } = asObject(asObject(annotation).url_citation);
      this.citeLast({ url, title, quote });
    }
    if (refusal) {
      this.#refused = true;
      this.extend(this.#text, asText(refusal));
    }
    for (const [position, call] of asList(tool_calls).entries()) this.#readCall(asObject(call), position);
    // The form from before there were several calls to a reply.
    if (delta.function_call && asList(tool_calls).length === 0) this.#readCall({ function: delta.function_call }, 0);
  }

  /** Mistral's content is a list. */
  #readChunk({ type, text, thinking }: JsonObject): void {
    if (type === "thinking") {
      this.#reasoning.opaque ??= { field: "content" };
      this.extend(this.#reasoning, asText(thinking) || joinParts(thinking));
    } else this.extend(this.#text, asText(text));
  }

  /** OpenRouter sends a block of reasoning in pieces, the signature last, and wants it back whole. */
  #readDetail(piece: JsonObject): void {
    const last = this.#details.at(-1);
    this.#reasoning.opaque = { details: this.#details };
    this.progress(asText(piece.data).length + asText(piece.signature).length);
    if (!last || last.type !== piece.type || last.index !== piece.index || piece.data) this.#details.push({ ...piece });
    else {
      for (const [field, value] of Object.entries(piece)) {
        if (field === "text" || field === "summary") last[field] = asText(last[field]) + asText(value);
        else if (value) last[field] = value;
      }
    }
  }

  #readCall(piece: JsonObject, position: number): void {
    const { name: givenName, arguments: givenArguments } = asObject(piece.function);
    const [id, name, args] = [asText(piece.id), asText(givenName), asArguments(givenArguments)];
    if (!id && !name && !args) return;
    const index = typeof piece.index === "number" ? piece.index : undefined;
    const call = this.#calls.callOf({ index, id, name, args, position });
    if (piece.extra_content) call.opaque = { extra_content: piece.extra_content };
    this.extend(call, args);
  }
}

function readUsage(usage: JsonObject): Usage {
  const details = asObject(usage.prompt_tokens_details);
  const prompt = asCount(usage.prompt_tokens);
  // xAI and Gemini count reasoning in the total but not in the completion.
  const output = Math.max(asCount(usage.completion_tokens), asCount(usage.total_tokens) - prompt);
  const cached = asCount(details.cached_tokens || usage.prompt_cache_hit_tokens || usage.cached_tokens);
  return usageOf(prompt, output, cached, asCount(details.cache_write_tokens));
}
