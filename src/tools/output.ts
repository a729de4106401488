import { messageOf } from "../core/errors.ts";
import { type FileInput, readFileInput } from "../core/files.ts";
import { imageTypeOf } from "../core/images.ts";
import { attachmentsOf, type Content, type ImagePart, isFile, isImage, textContent } from "../core/messages.ts";
import { headOf, tailOf } from "../core/text.ts";
import type { SavedOutputs } from "../store/types.ts";
import type { ToolHost, ToolOutput } from "./types.ts";

/** 5 MiB in base64, the lowest limit among the providers. */
export const MAX_IMAGE_BYTES = 3.75 * 1024 * 1024;
const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;

/** Providers refuse a result with no text. */
const NO_OUTPUT = "(no output)";
const SAVE_CHUNK_CHARS = 1024 * 1024;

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

/** Makes a result fit for the history: no secret, no image that providers refuse, and no more text than the limit. */
export async function fitOutput(output: ToolOutput, name: string, host: ToolHost): Promise<ToolOutput> {
  let length = 0;
  const content = output.content.map((original) => {
    const part = original.type === "image" ? admitImage(original) : original;
    if (part.type === "image" || part.file) return part;
    const text = host.secrets.redact(part.text);
    length += text.length;
    return text === part.text ? part : { ...part, text };
  });
  if (length <= host.maxResultChars) return { ...output, content };

  const whole = content.flatMap((part) => (part.type === "text" && !part.file ? [part.text] : [])).join("\n");
  const saved = output.savedAs === undefined ? await save(whole, name, host.outputs) : { path: output.savedAs };
  const text = excerpt({ head: whole, tail: whole, length, saved }, host.maxResultChars);
  const fitted = { ...output, content: [...textContent(text), ...attachmentsOf(content)] };
  return "path" in saved ? { ...fitted, savedAs: saved.path } : fitted;
}

/** Where a long text went. `onlyBytes` is set when just its start was saved. */
export type Saved = { path: string; onlyBytes?: number } | { failure: string };

export interface LongText {
  head: string;
  tail: string;
  /** Of the whole text. */
  length: number;
  saved: Saved;
}

/** The head and the tail of a long text in `maxChars`, around a notice that says how to get the rest. */
export function excerpt({ head, tail, length, saved }: LongText, maxChars: number): string {
  const half = Math.max(0, Math.floor((maxChars - cutNotice(length, length, saved).length) / 2));
  const [start, end] = [headOf(head, half), tailOf(tail, half)];
  return start + cutNotice(length - start.length - end.length, start.split("\n").length, saved) + end;
}

function cutNotice(omitted: number, line: number, saved: Saved): string {
  const opening = `\n\n[Truncated: ${omitted} characters are left out here.`;
  if ("failure" in saved) return `${opening} The whole output could not be saved: ${headOf(saved.failure, 200)}]\n\n`;
  const what = saved.onlyBytes === undefined ? "The whole output is" : `The first ${saved.onlyBytes} bytes are`;
  return `${opening} ${what} saved at ${saved.path} (page through it with the read tool, from offset ${line}).]\n\n`;
}

async function save(text: string, name: string, outputs: SavedOutputs): Promise<Saved> {
  try {
    const writer = await outputs.create(name);
    try {
      for (let rest = text; rest !== ""; ) {
        const chunk = headOf(rest, SAVE_CHUNK_CHARS);
        await writer.write(Buffer.from(chunk));
        rest = rest.slice(chunk.length);
      }
    } finally {
      await writer.close();
    }
    return { path: writer.path };
  } catch (error) {
    return { failure: messageOf(error) };
  }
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

const imageNote = (why: string): Content[number] => ({ type: "text", text: `[An image is left out: ${why}.]` });
const tooLarge = (bytes: number): Content[number] =>
  imageNote(`it has ${bytes} bytes, and the limit is ${MAX_IMAGE_BYTES}`);

/** One refused image would spoil every later request of the session. */
function admitImage(image: ImagePart): Content[number] {
  if ("url" in image) return image;
  const mimeType = imageTypeOf(Buffer.from(image.data.slice(0, 16), "base64")) ?? image.mimeType;
  if (!IMAGE_TYPES.test(mimeType)) return imageNote(`its type is ${mimeType}, not PNG, JPEG, GIF or WebP`);
  const bytes = Buffer.byteLength(image.data, "base64");
  if (bytes === 0) return imageNote("it is empty");
  if (bytes > MAX_IMAGE_BYTES) return tooLarge(bytes);
  return { ...image, mimeType };
}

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
