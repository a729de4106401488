import { messageOf } from "../core/errors.ts";
import { type FileInput, readFileInput } from "../core/files.ts";
import { type Content, type ImagePart, isFile, isImage, textContent } from "../core/messages.ts";
import type { ToolOutput } from "./types.ts";

/** 5 MiB in base64, the lowest limit among the providers. */
export const MAX_IMAGE_BYTES = 3.75 * 1024 * 1024;

/** Providers refuse a result with no text. */
const NO_OUTPUT = "(no output)";

/** A registered symbol, so that a plugin with its own copy of Keelson is understood. */
const MARK = Symbol.for("keelson.toolOutput");

export interface ToolOutputInit {
  text?: string;
  /** `data` is base64, or the bytes. */
  images?: readonly ({ mimeType: string; data: string | Uint8Array } | { url: string })[];
  /** PDFs, images and text files. */
  files?: readonly FileInput[];
  /** Text and images in an order of your own. They come before the rest. */
  content?: Content;
  isError?: boolean;
  /** Set by a tool that has saved its whole text itself. */
  savedAs?: string;
}

/** A result with images or files, or an error that is not a throw. */
export function toolOutput({
  text,
  images = [],
  files = [],
  content = [],
  isError,
  savedAs,
}: ToolOutputInit): ToolOutput {
  const attached = [...images.map(imagePart), ...files.map(filePart)];
  const parts = [...content, ...textContent(text ?? ""), ...attached].flatMap((part): Content => {
    if (part.type === "image" || isFile(part)) return [part];
    return isBlank(part.text) ? [] : textContent(part.text.toWellFormed());
  });
  const output: ToolOutput = { content: parts.length > 0 ? parts : textContent(NO_OUTPUT) };
  if (isError) output.isError = true;
  if (savedAs !== undefined) output.savedAs = savedAs;
  return Object.defineProperty(output, MARK, { value: true });
}

/** Turns whatever a tool returned into what the model sees. Never throws: the tool has already had its effect. */
export function normalizeOutput(value: unknown): ToolOutput {
  try {
    // Made anew, so that nothing of the tool's own is looked at again.
    if (typeof value === "object" && value !== null && Object.hasOwn(value, MARK))
      return toolOutput(value as ToolOutputInit);
  } catch {
    // It only seemed to be an output, or cannot be inspected.
  }
  const text = typeof value === "string" ? value.toWellFormed() : asJson(value);
  return { content: textContent(isBlank(text) ? NO_OUTPUT : text) };
}

function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

function imagePart(image: NonNullable<ToolOutputInit["images"]>[number]): ImagePart {
  if ("url" in image) return { type: "image", url: image.url };
  const data = typeof image.data === "string" ? image.data : Buffer.from(image.data).toString("base64");
  return { type: "image", mimeType: image.mimeType.toLowerCase().replace("image/jpg", "image/jpeg"), data };
}

/** Never throws, since the tool has had its effect. */
function filePart(given: FileInput): Content[number] {
  const part = readFileInput(given);
  if ("problem" in part) return { type: "text", text: `[A file is left out: it ${part.problem}.]` };
  return isFile(part) && isImage(part) && (part.file.size ?? 0) > MAX_IMAGE_BYTES
    ? tooLarge(part.file.size ?? 0)
    : part;
}

export const imageNote = (why: string): Content[number] => ({ type: "text", text: `[An image is left out: ${why}.]` });
export const tooLarge = (bytes: number): Content[number] =>
  imageNote(`it has ${bytes} bytes, and the limit is ${MAX_IMAGE_BYTES}`);

function asJson(value: unknown): string {
  try {
    return JSON.stringify(value, forgivingReplacer()) ?? "";
  } catch (error) {
    return `The tool finished, but its result has no JSON form: ${messageOf(error)}`.toWellFormed();
  }
}

/** Covers the values that `JSON.stringify` throws on, or shows as `{}`. */
function forgivingReplacer(): (this: Record<string, unknown>, key: string, value: unknown) => unknown {
  const ancestors: { original: unknown; shown: unknown }[] = [];
  return function (key, value) {
    if (typeof value === "bigint") return value.toString();
    if (typeof value !== "object" || value === null) return value;
    const original = this[key];
    if (original instanceof Uint8Array) return `[${original.length} bytes]`;
    while (ancestors.length > 0 && ancestors.at(-1)?.shown !== this) ancestors.pop();
    if (ancestors.some((ancestor) => ancestor.original === original)) return "[circular]";
    const shown = plainForm(value);
    ancestors.push({ original, shown });
    return shown;
  };
}

function plainForm(value: object): object {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return value instanceof Error ? { ...value, name: value.name, message: value.message } : value;
}
