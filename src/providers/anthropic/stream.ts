import { isObject, type JsonObject } from "../../core/json.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { asArguments, asCount, asList, asObject, asText } from "../response/fields.ts";
import { type Part, ReplyReader } from "../response/reader.ts";
import type { RawToolCall, Reply } from "../types.ts";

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
  /** By index. The blocks of tools that the provider runs itself are not here. */
  readonly #blocks = new Map<unknown, Part>();
  /** The arguments that a call started with, which count only if no delta brings others. */
  readonly #inputs = new Map<RawToolCall, unknown>();
  #stopReason: unknown;
  #sawMessage = false;

  readEvent(event: JsonObject): void {
    if (event.type === "content_block_delta") this.#readDelta(this.#blocks.get(event.index), asObject(event.delta));
    else if (event.type === "content_block_start") this.#open(event.index, asObject(event.content_block));
    else if (event.type === "message_start") this.#start(asObject(event.message));
    else if (event.type === "message_stop") this.#stop();
    else if (event.type === "message_delta") {
      this.#stopReason = asObject(event.delta).stop_reason ?? this.#stopReason;
      this.#count(event.usage);
    }
  }

  readWhole(message: JsonObject): void {
    if (!Array.isArray(message.content)) return;
    this.#start(message);
    this.#stop();
  }

  #start({ content, stop_reason, usage }: JsonObject): void {
    this.#sawMessage = true;
    this.#stopReason = stop_reason;
    this.#count(usage);
    for (const [index, block] of asList(content).entries()) this.#open(index, asObject(block));
  }

  #stop(): void {
    for (const [call, input] of this.#inputs) call.arguments ||= asArguments(input);
    this.finish = FINISHES.get(this.#stopReason) ?? (this.#sawMessage || this.parts.length > 0 ? "stop" : "no_message");
    this.ended = true;
  }

  #open(index: unknown, block: JsonObject): void {
    const open = <Opened extends Part>(part: Opened): Opened => {
      this.#blocks.set(index, part);
      return this.add(part);
    };
    if (block.type === "text") this.extend(open({ type: "text", text: "" }), asText(block.text));
    else if (block.type === "thinking") this.#readDelta(open({ type: "reasoning", text: "" }), block);
    else {
      if (block.type === "redacted_thinking") open({ type: "reasoning", text: "", opaque: { data: block.data } });
      if (block.type === "tool_use") {
        const call = open({ type: "toolCall", id: asText(block.id), name: asText(block.name), arguments: "" });
        this.#inputs.set(call, block.input);
      }
      this.progress(asText(block.data).length);
    }
  }

  #readDelta(part: Part | undefined, { text, thinking, partial_json, signature }: JsonObject): void {
    if (part) this.extend(part, asText(text ?? thinking ?? partial_json));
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
