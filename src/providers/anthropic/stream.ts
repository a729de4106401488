import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import { isProviderTool } from "../../core/messages.ts";
import { cite } from "../../core/provider-tools.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { asArguments, asCount, asList, asObject, asText } from "../response/fields.ts";
import { type Part, ReplyReader } from "../response/reader.ts";
import type { RawToolCall, Reply } from "../types.ts";
import { isProviderBlock, partOfBlock, unsealOpenCalls } from "./provider-tools.ts";

/** Any other reason is an ordinary stop. */
const FINISHES = new Map<unknown, Reply["finish"]>([
  ["max_tokens", "length"],
  ["pause_turn", "pause"],
  ["refusal", "refusal"],
  ["model_context_window_exceeded", "window"],
  ["schema_enforcement_failed", "error"],
]);

/** Whole only at `message_stop`. */
export class AnthropicReader extends ReplyReader {
  /** By index. */
  readonly #blocks = new Map<unknown, Part>();
  /** The arguments that a call started with, which count only if no delta brings others. */
  readonly #inputs = new Map<RawToolCall, unknown>();
  /** The input of each call that the provider runs itself, as it streams. */
  readonly #providerInputs = new Map<Part, string>();
  #container: unknown;
  #stopReason: unknown;
  #sawMessage = false;

  readEvent(event: JsonObject): void {
    if (event.type === "content_block_delta") this.#readDelta(this.#blocks.get(event.index), asObject(event.delta));
    else if (event.type === "content_block_start") this.#open(event.index, asObject(event.content_block));
    else if (event.type === "message_start") this.#start(asObject(event.message));
    else if (event.type === "message_stop") this.#stop();
    else if (event.type === "message_delta") {
      this.#stopReason = asObject(event.delta).stop_reason ?? this.#stopReason;
      this.#container = asObject(event.delta).container ?? this.#container;
      this.#count(event.usage);
    }
  }

  readWhole(message: JsonObject): void {
    if (!Array.isArray(message.content)) return;
    this.#start(message);
    this.#stop();
  }

  #start({ content, stop_reason, usage, container }: JsonObject): void {
    this.#container = container;
    this.#sawMessage = true;
    this.#stopReason = stop_reason;
    this.#count(usage);
    for (const [index, block] of asList(content).entries()) this.#open(index, asObject(block));
  }

  #stop(): void {
    for (const [call, input] of this.#inputs) call.arguments ||= asArguments(input);
    this.finish = FINISHES.get(this.#stopReason) ?? (this.#sawMessage || this.parts.length > 0 ? "stop" : "no_message");
    for (const [part, json] of this.#providerInputs) {
      Object.assign(part, partOfBlock({ ...part.opaque, input: parseJson(json) ?? {} }));
    }
    for (const part of this.parts.filter((each) => each.type === "text")) {
      for (const { url, title, document_title, cited_text } of asList(part.opaque?.citations).map(asObject)) {
        cite(part, { url, title: title ?? document_title, quote: cited_text });
      }
    }
    if (this.finish === "pause") this.resume = this.#container ? { container: asObject(this.#container).id } : {};
    else if (this.#inputs.size === 0) unsealOpenCalls(this.parts);
    this.claimsCalls = this.#stopReason === "tool_use";
    this.ended = true;
  }

  #open(index: unknown, block: JsonObject): void {
    const open = <Opened extends Part>(part: Opened): Opened => {
      this.#blocks.set(index, part);
      return this.add(part);
    };
    if (block.type === "text") {
      const opaque = asList(block.citations).length > 0 ? { opaque: { citations: block.citations } } : {};
      this.extend(open({ type: "text", text: "", ...opaque }), asText(block.text));
    } else if (isProviderBlock(block)) {
      open(partOfBlock(block));
      this.progress(JSON.stringify(block).length);
    } else if (block.type === "thinking") this.#readDelta(open({ type: "reasoning", text: "" }), block);
    else {
      if (block.type === "redacted_thinking") open({ type: "reasoning", text: "", opaque: { data: block.data } });
      if (block.type === "tool_use") {
        const call = open({ type: "toolCall", id: asText(block.id), name: asText(block.name), arguments: "" });
        this.#inputs.set(call, block.input);
      }
      this.progress(asText(block.data).length);
    }
  }

  #readDelta(part: Part | undefined, { text, thinking, partial_json, signature, citation }: JsonObject): void {
    if (part && isProviderTool(part)) {
      if (partial_json) this.#providerInputs.set(part, (this.#providerInputs.get(part) ?? "") + asText(partial_json));
      this.progress(asText(partial_json).length);
    } else if (part && citation) {
      part.opaque = { citations: [...asList(part.opaque?.citations), citation] };
      this.progress(JSON.stringify(citation).length);
    } else if (part) this.extend(part, asText(text ?? thinking ?? partial_json));
    else this.progress();
    if (part && signature) {
      part.opaque = { signature: asText(part.opaque?.signature) + asText(signature) };
      this.progress(asText(signature).length);
    }
  }

  /** Later counts replace earlier ones, field by field. */
  #count(usage: unknown): void {
    if (!isObject(usage)) return;
    const known = this.usage ?? NO_USAGE;
    this.usage = {
      input: asCount(usage.input_tokens ?? known.input),
      output: asCount(usage.output_tokens ?? known.output),
      cacheRead: asCount(usage.cache_read_input_tokens ?? known.cacheRead),
      cacheWrite: asCount(usage.cache_creation_input_tokens ?? known.cacheWrite),
    };
  }
}
