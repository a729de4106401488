import { KeelsonError, messageOf } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { type Content, textContent, textOf } from "../core/messages.ts";
import { defineTool } from "./define.ts";
import { normalizeOutput, toolOutput } from "./output.ts";
import { isStandardSchema } from "./schema.ts";
import type { Schema, StandardSchema, Tool, ToolContext, ToolOutput } from "./types.ts";

/** What Keelson uses of a tool made with the AI SDK's `tool()`. `never` lets a function of any argument type in. */
export interface AiSdkTool {
  description?: string | ((options: never) => string);
  inputSchema?: unknown;
  needsApproval?: boolean | ((input: never, options: never) => boolean | PromiseLike<boolean>);
  execute?: (input: never, options: never) => unknown;
  toModelOutput?: (options: never) => unknown;
}

/** Turns an AI SDK tool set into Keelson tools, named by their keys. */
export function fromAiSdkTools(tools: Record<string, AiSdkTool>): Tool[] {
  return Object.entries(tools).map(([name, tool]) => adapt(name, tool));
}

function adapt(name: string, tool: AiSdkTool): Tool {
  const { description, execute, needsApproval, toModelOutput } = tool;
  if (typeof execute !== "function") {
    throw new KeelsonError("usage", `The AI SDK tool "${name}" has no execute function. Give it one, or leave it out.`);
  }
  return defineTool<unknown>({
    name,
    ...(typeof description === "function"
      ? { descriptionFor: (context) => description({ context, experimental_context: context } as never) }
      : { description }),
    parameters: parametersOf(name, tool.inputSchema),
    needsApproval:
      typeof needsApproval === "function"
        ? async (input, context) => needsApproval(input as never, callOptions(context) as never)
        : needsApproval,
    async execute(input, context) {
      const output = await finalValue(await execute.call(tool, input as never, callOptions(context) as never), context);
      if (!toModelOutput) return output;
      return fromModelOutput(await toModelOutput.call(tool, { toolCallId: context.callId, input, output } as never));
    },
  });
}

function callOptions({ callId, signal, context }: ToolContext): JsonObject {
  return { toolCallId: callId, messages: [], abortSignal: signal, experimental_context: context, context };
}

/** Takes zod and its kind as they are, and unwraps `jsonSchema()`, `zodSchema()` and `lazySchema()`. */
function parametersOf(name: string, schema: unknown): Schema | undefined {
  if (schema === undefined || isStandardSchema(schema)) return schema;
  if (typeof schema === "function") return parametersOf(name, schema());
  const { jsonSchema: json, validate }: JsonObject = isObject(schema) ? schema : {};
  if (!isObject(json) || typeof json.then === "function") {
    const cure = "Give it a zod schema, or jsonSchema(…) of a plain object rather than a promise.";
    throw new KeelsonError("usage", `The inputSchema of the AI SDK tool "${name}" cannot be read. ${cure}`);
  }
  if (typeof validate !== "function") return json;
  return {
    "~standard": {
      jsonSchema: { input: () => json },
      async validate(value) {
        const result = await validate(value);
        return result.success ? { value: result.value } : { issues: [{ message: messageOf(result.error) }] };
      },
    },
  } satisfies StandardSchema;
}

/** A tool that streams gives progress reports, and then its result. */
async function finalValue(result: unknown, { progress }: ToolContext): Promise<unknown> {
  if (!isObject(result) || !(Symbol.asyncIterator in result)) return result;
  let last: unknown;
  for await (const value of result as AsyncIterable<unknown>) {
    last = value;
    // A program that calls the tool itself may have made a context without it.
    progress?.(textOf(normalizeOutput(value).content));
  }
  return last;
}

function fromModelOutput(output: unknown): ToolOutput {
  const { type, value, reason }: JsonObject = isObject(output) ? output : { value: output };
  if (type === "content" && Array.isArray(value)) {
    return toolOutput({ content: value.filter(isObject).flatMap(partOf) });
  }
  if (type === "execution-denied") return toolOutput({ text: String(reason ?? "The call was denied."), isError: true });
  return toolOutput({
    content: normalizeOutput(value).content,
    isError: type === "error-text" || type === "error-json",
  });
}

function partOf(part: JsonObject): Content {
  // Since AI SDK 7, a file's `data` is tagged, and holds bytes, a URL or text.
  const {
    type,
    text,
    data,
    url,
    filename,
    mediaType = "",
  } = isObject(part.data) && "type" in part.data ? { ...part, ...part.data } : part;
  if (type === "text") return textContent(String(text));
  const isImage = type === "image-url" || /^image(\/|$)/.test(String(mediaType));
  const bytes = data instanceof ArrayBuffer ? new Uint8Array(data) : data;
  if (isImage && (typeof bytes === "string" || bytes instanceof Uint8Array)) {
    return toolOutput({ images: [{ mimeType: String(mediaType), data: bytes }] }).content;
  }
  if (isImage && url) return toolOutput({ images: [{ url: String(url) }] }).content;
  const about = { mimeType: String(mediaType), name: typeof filename === "string" ? filename : undefined };
  if (typeof bytes === "string" || bytes instanceof Uint8Array) {
    return toolOutput({ files: [{ ...about, data: bytes }] }).content;
  }
  if (url) return toolOutput({ files: [{ ...about, url: String(url) }] }).content;
  return textContent(`[Content that is no text, image or file is left out: ${mediaType || type}]`);
}
