import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import { providerToolPart } from "../../core/provider-tools.ts";
import { asArguments, asCount, asObject, asText } from "../response/fields.ts";
import { type Part, ReplyReader, usageOf } from "../response/reader.ts";
import type { Reply } from "../types.ts";

const FINISHES = new Map<unknown, Reply["finish"]>([
  ["stop", "stop"],
  ["tool-calls", "stop"],
  ["length", "length"],
  ["content-filter", "refusal"],
  ["error", "error"],
]);

/** Whole at a `finish` that has a reason. The SDK's providers add one with none to a stream that was cut. */
export class AiSdkReader extends ReplyReader {
  /** By kind and id. */
  readonly #open = new Map<string, Part>();

  readEvent(event: JsonObject): void {
    const [, kind] = /^(text|reasoning)-(start|delta|end)$/.exec(asText(event.type)) ?? [];
    if (kind === "text" || kind === "reasoning") this.#readWords(kind, event);
    else if (event.type === "tool-input-start" || event.type === "tool-input-delta") {
      this.progress(asText(event.delta).length, asText(event.delta));
    } else if (event.type === "tool-call") this.#readCall(event);
    else if (event.type === "tool-result" && !event.preliminary) this.#readResult(event);
    else if (event.type === "source") this.citeLast({ url: event.url, title: event.title });
    else if (event.type === "error") this.error = event.error ?? "The stream held an error.";
    else if (event.type === "finish") this.#finish(event);
  }

  /** The SDK always streams. */
  readWhole(): void {}

  #readWords(type: "text" | "reasoning", { id, delta, providerMetadata }: JsonObject): void {
    const part = this.#open.get(`${type} ${id}`) ?? this.add<Part>({ type, text: "" });
    this.#open.set(`${type} ${id}`, part);
    this.extend(part, asText(delta));
    if (isObject(providerMetadata)) part.opaque = { providerMetadata };
  }

  #readCall({ toolCallId, toolName, input, providerExecuted, providerMetadata }: JsonObject): void {
    const [id, name, args] = [asText(toolCallId), asText(toolName), asArguments(input)];
    if (providerExecuted) {
      const call = { toolCallId, toolName, input: parseJson(args) ?? {}, providerOptions: providerMetadata };
      this.add(providerToolPart(name, "was given", call.input, { type: "tool-call", ...call, providerExecuted }));
    } else {
      const sealed = isObject(providerMetadata) && { opaque: { providerMetadata } };
      this.add({ type: "toolCall", id, name, arguments: args, ...sealed });
    }
    this.progress(args.length);
  }

  #readResult({ toolCallId, toolName, result, isError, providerMetadata: providerOptions }: JsonObject): void {
    const output = { type: isError ? "error-json" : "json", value: result };
    const block = { type: "tool-result", toolCallId, toolName, output, providerOptions };
    this.add(providerToolPart(asText(toolName), "returned", result, block));
    this.progress(JSON.stringify(block).length);
  }

  /** The reason and the counts are plain values up to AI SDK 5, and objects from 6 on. */
  #finish({ finishReason, usage }: JsonObject): void {
    const { unified, raw } = isObject(finishReason) ? finishReason : { unified: finishReason, raw: finishReason };
    this.finish = FINISHES.get(unified) ?? (raw && raw !== "unknown" ? "stop" : undefined);
    this.claimsCalls = unified === "tool-calls" && !this.parts.some(({ type }) => type === "toolCall");
    const { inputTokens, outputTokens, cachedInputTokens } = asObject(usage);
    const { total = inputTokens, cacheRead = cachedInputTokens, cacheWrite } = asObject(inputTokens);
    const output = asCount(asObject(outputTokens).total ?? outputTokens);
    if (asCount(total) + output > 0)
      this.usage = usageOf(asCount(total), output, asCount(cacheRead), asCount(cacheWrite));
  }
}
