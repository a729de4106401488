import { isObject, type JsonObject } from "../../core/json.ts";
import { providerToolPart } from "../../core/provider-tools.ts";
import { asArguments, asCount, asList, asObject, asText } from "../response/fields.ts";
import { type Part, ReplyReader, usageOf } from "../response/reader.ts";
import type { RawToolCall, Reply } from "../types.ts";

/** Any other reason, such as `OTHER`, is a failure that says no more. */
const FINISHES: [RegExp, Reply["finish"]][] = [
  [/^STOP$/, "stop"],
  [/^(MAX_TOKENS|CONTINUATION)$/, "length"],
  [/SAFETY|RECITATION|PROHIBITED|BLOCKLIST|SPII|LANGUAGE|MODEL_ARMOR/, "refusal"],
  [/FUNCTION_CALL|TOOL_CALL/, "malformed_call"],
];

/** The parts of tools that Google runs itself. Those of code execution do not name their tool. */
const PROVIDER_PARTS = [
  ["executableCode", "was given"],
  ["codeExecutionResult", "returned"],
  ["toolCall", "was given"],
  ["toolResponse", "returned"],
] as const;

/** Whole once a finish reason has come. There is no sentinel, so the stream is read to its end. */
export class GeminiReader extends ReplyReader {
  /** A call whose arguments Vertex is still sending, value by value. */
  #open: { call: RawToolCall; args: JsonObject } | undefined;

  readEvent({ candidates, usageMetadata, promptFeedback }: JsonObject): void {
    const { content, finishReason, continuationToken, groundingMetadata } = asObject(asList(candidates)[0]);
    for (const part of asList(asObject(content).parts)) this.#readPart(asObject(part));
    for (const chunk of asList(asObject(groundingMetadata).groundingChunks).map(asObject)) {
      const { uri, title } = asObject(chunk.web ?? chunk.retrievedContext ?? chunk.maps);
      this.citeLast({ url: uri, title });
    }
    if (isObject(usageMetadata) && usageMetadata.promptTokenCount !== undefined) this.#count(usageMetadata);
    if (asObject(promptFeedback).blockReason) this.finish = "refusal";
    if (!finishReason || finishReason === "FINISH_REASON_UNSPECIFIED") return;
    const finish = FINISHES.find(([pattern]) => pattern.test(asText(finishReason)))?.[1] ?? "error";
    this.finish = finish === "stop" && this.#open ? "malformed_call" : finish;
    // A call cannot be joined across replies, so with one the model is asked for the rest in words.
    if (finishReason === "CONTINUATION" && continuationToken && !this.parts.some(({ type }) => type === "toolCall")) {
      this.finish = "pause";
      this.resume = { continuationToken };
    }
  }

  readWhole(body: JsonObject): void {
    this.readEvent(body);
    if (!body.candidates && body.usageMetadata) this.finish ??= "no_message";
  }

  override content(): Part[] {
    return super.content().filter((part) => part !== this.#open?.call);
  }

  #readPart(given: JsonObject): void {
    const { text, thought, thoughtSignature, functionCall } = given;
    const own = PROVIDER_PARTS.find(([field]) => isObject(given[field]));
    if (own) {
      const readable = asObject(given[own[0]]);
      this.add(providerToolPart(asText(readable.toolType).toLowerCase() || "code_execution", own[1], readable, given));
      this.progress(JSON.stringify(given).length);
      return;
    }
    let part: Part | undefined;
    if (isObject(functionCall)) part = this.#readCall(functionCall);
    else if (typeof text === "string" && (text !== "" || thoughtSignature)) {
      const type = thought ? "reasoning" : "text";
      part = this.parts.at(-1);
      // A signature goes back on the part that it came on, with nothing added.
      if (part?.type !== type || part.opaque || thoughtSignature) part = this.add<Part>({ type, text: "" });
      this.extend(part, text);
    } else if (text === undefined) this.progress();
    if (part && thoughtSignature) {
      part.opaque = { ...part.opaque, thoughtSignature };
      this.progress(asText(thoughtSignature).length);
    }
  }

  #readCall({ id, name, args, partialArgs, willContinue }: JsonObject): RawToolCall | undefined {
    if (name) {
      // A call that was never closed keeps arguments that are not whole JSON, so it cannot run.
      if (this.#open) this.#open.call.arguments = "{";
      const call = this.add<RawToolCall>({ type: "toolCall", id: asText(id), name: asText(name), arguments: "" });
      if (id) call.opaque = { id };
      this.#open = { call, args: isObject(args) ? args : {} };
    }
    const open = this.#open;
    if (!open) return undefined;
    for (const piece of asList(partialArgs).map(asObject)) {
      setArgument(open.args, piece);
      this.progress(asText(piece.stringValue).length, asText(piece.stringValue));
    }
    if (!willContinue) {
      this.extend(open.call, asArguments(args ?? open.args));
      this.#open = undefined;
    } else this.progress();
    return open.call;
  }

  #count(usage: JsonObject): void {
    const prompt = asCount(usage.promptTokenCount) + asCount(usage.toolUsePromptTokenCount);
    const output = asCount(usage.candidatesTokenCount) + asCount(usage.thoughtsTokenCount);
    this.usage = usageOf(prompt, output, asCount(usage.cachedContentTokenCount));
  }
}

/** Follows a path such as `$.stops[0].city`. The pieces of a string add up. */
function setArgument(args: JsonObject, { jsonPath, stringValue, numberValue, boolValue }: JsonObject): void {
  const steps = [...asText(jsonPath).matchAll(/\.([^.[]+)|\[(\d+)\]|\[["'](.*?)["']\]/g)];
  let holder = args;
  for (const [i, [, field, index, quoted]] of steps.entries()) {
    const key = field ?? index ?? quoted ?? "";
    if (key === "__proto__" || (Array.isArray(holder) && !(Number(key) <= holder.length))) return;
    const known = Object.hasOwn(holder, key) ? holder[key] : undefined;
    const next = steps[i + 1];
    if (next) {
      holder[key] = typeof known === "object" && known !== null ? known : next[2] ? [] : {};
      holder = holder[key] as JsonObject;
    } else {
      holder[key] = typeof stringValue === "string" ? asText(known) + stringValue : (numberValue ?? boolValue ?? null);
    }
  }
}
