import { isObject, type JsonObject } from "../../core/json.ts";
import { isProviderTool } from "../../core/messages.ts";
import { cite, providerToolPart } from "../../core/provider-tools.ts";
import { asArguments, asCount, asList, asObject, asText, joinParts } from "../response/fields.ts";
import { type Part, ReplyReader, usageOf } from "../response/reader.ts";
import type { Reply } from "../types.ts";

const ITEMS = new Map<unknown, Part["type"]>([
  ["message", "text"],
  ["reasoning", "reasoning"],
  ["function_call", "toolCall"],
]);

const DELTAS = new Map<unknown, Part["type"]>([
  ["response.output_text.delta", "text"],
  ["response.refusal.delta", "text"],
  ["response.reasoning_summary_text.delta", "reasoning"],
  ["response.reasoning_text.delta", "reasoning"],
  ["response.function_call_arguments.delta", "toolCall"],
]);

const INCOMPLETE = new Map<unknown, Reply["finish"]>([
  ["max_output_tokens", "length"],
  ["max_tokens", "length"],
  ["reasoning_deadline_exceeded", "length"],
  ["content_filter", "refusal"],
]);

/** The items of tools that the provider runs itself. Others, such as `computer_call`, would need an answer. */
const PROVIDER_ITEM = /^(web_search|file_search|code_interpreter|mcp)_call$|^mcp_list_tools$/;
const PROVIDER_PROGRESS = /^response\.(web_search|file_search|code_interpreter|mcp)_call/;

const PARAGRAPH = "\n\n";

/** Whole only at `response.completed` or `response.incomplete`. */
export class ResponsesReader extends ReplyReader {
  /** By `output_index`, or by the item's id where the server sends no index. */
  readonly #items = new Map<unknown, Part>();
  readonly #done = new Set<Part>();
  readonly #reasoningIds = new Map<Part, unknown>();
  #refused = false;

  readEvent(event: JsonObject): void {
    const kind = DELTAS.get(event.type);
    const item = asObject(event.item);
    const key = event.output_index ?? event.item_id ?? item.id ?? item.call_id;
    if (kind) this.extend(this.#partAt(key, kind), asText(event.delta));
    else if (event.type === "response.output_item.added") this.#open(key, item);
    else if (event.type === "response.output_item.done") this.#readItem(key, item);
    else if (PROVIDER_PROGRESS.test(asText(event.type))) this.progress(asText(event.delta).length, asText(event.delta));
    else if (event.type === "response.reasoning_summary_part.added" && event.summary_index) {
      this.extend(this.#partAt(key, "reasoning"), PARAGRAPH);
    } else {
      const status = /^response\.(completed|incomplete|failed)$/.exec(asText(event.type))?.[1];
      const response = asObject(event.response);
      // Some servers report a response that was cut short in an event named completed.
      if (status) this.readWhole({ ...response, status: response.status === "incomplete" ? "incomplete" : status });
    }
  }

  readWhole({ status, output, usage, error, incomplete_details }: JsonObject): void {
    if (isObject(usage)) {
      const { cached_tokens, cache_write_tokens } = asObject(usage.input_tokens_details);
      const [input, written] = [asCount(usage.input_tokens), asCount(cache_write_tokens)];
      this.usage = usageOf(input, asCount(usage.output_tokens), asCount(cached_tokens), written);
    }
    if (status === undefined && !Array.isArray(output)) return;
    this.#adopt(asList(output).map(asObject));
    this.ended = true;
    if (error) this.error = { error };
    else if (status === "incomplete") this.finish = INCOMPLETE.get(asObject(incomplete_details).reason) ?? "error";
    else if (status === "completed" || status === undefined) this.finish = this.#refused ? "refusal" : "stop";
    else this.finish = "error";
  }

  /** The final response has the last word on items that the stream left open or left out. */
  #adopt(output: JsonObject[]): void {
    for (const [type, kind] of ITEMS) {
      const streamed = this.parts.filter((part) => part.type === kind && !isProviderTool(part));
      for (const [position, item] of output.filter((candidate) => candidate.type === type).entries()) {
        const part = streamed[position];
        if (part && !this.#done.has(part)) this.#close(part, item);
      }
    }
    const seen = new Set(this.parts.map((part) => part.type));
    for (const item of output) {
      const kind = ITEMS.get(item.type);
      if (kind ? !seen.has(kind) : seen.size === 0) this.#readItem(item, item);
    }
  }

  #readItem(key: unknown, item: JsonObject): void {
    if (PROVIDER_ITEM.test(asText(item.type))) this.#keep(item);
    else this.#close(this.#open(key, item), item);
  }

  /** The item goes back with its id, and is then refused unless the reasoning that led to it has its own. */
  #keep(item: JsonObject): void {
    const before = this.parts.at(-1);
    if (before?.opaque && this.#reasoningIds.has(before)) before.opaque.id = this.#reasoningIds.get(before);
    const { type, id: _id, status: _status, ...readable } = item;
    this.#done.add(this.add(providerToolPart(asText(type).replace(/_call$/, ""), "ran", readable, item)));
    this.progress(JSON.stringify(item).length);
  }

  #partAt(key: unknown, type: Part["type"]): Part {
    let part = this.#items.get(key);
    if (part?.type !== type) {
      part = this.add<Part>(type === "toolCall" ? { type, id: "", name: "", arguments: "" } : { type, text: "" });
      this.#items.set(key, part);
    }
    return part;
  }

  #open(key: unknown, item: JsonObject): Part | undefined {
    const kind = ITEMS.get(item.type);
    // An empty message or reasoning item is announced before the model has done anything.
    const sealed = asText(item.encrypted_content).length;
    if (sealed > 0 || (kind !== "text" && kind !== "reasoning")) this.progress(sealed);
    const part = kind && this.#partAt(key, kind);
    if (part?.type === "toolCall") {
      part.id = asText(item.call_id) || part.id;
      part.name = asText(item.name) || part.name;
    }
    return part;
  }

  #close(part: Part | undefined, item: JsonObject): void {
    if (!part) return;
    this.#done.add(part);
    if (part.type === "toolCall") {
      part.id ||= asText(item.call_id);
      part.name ||= asText(item.name);
      this.#settle(part, asArguments(item.arguments));
    } else if (part.type === "text") {
      const pieces = asList(item.content).map(asObject);
      this.#refused ||= pieces.some((piece) => piece.type === "refusal");
      this.#settle(part, pieces.map((piece) => asText(piece.text ?? piece.refusal)).join(""));
      if (item.phase) part.opaque = { phase: item.phase };
      for (const { url, title, filename } of pieces.flatMap((piece) => asList(piece.annotations).map(asObject))) {
        cite(part, { url, title: title ?? filename });
      }
    } else {
      const { summary, content, encrypted_content } = item;
      this.#settle(part, joinParts(summary, PARAGRAPH) || joinParts(content));
      this.#reasoningIds.set(part, item.id);
      // A summary alone cannot be sent back.
      if (encrypted_content) part.opaque = { summary: asList(summary), encrypted_content };
      else if (asList(content).length > 0) part.opaque = { content };
    }
  }

  /** The item outranks its deltas, which some servers never send. */
  #settle(part: Part, final: string): void {
    this.tell();
    const streamed = part.type === "toolCall" ? part.arguments : part.text;
    if (final === "" || final.startsWith(streamed)) this.extend(part, final.slice(streamed.length));
    else if (part.type === "toolCall") part.arguments = final;
    else part.text = final;
  }
}
