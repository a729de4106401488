// Checks a file that a caller or a tool gives, and makes a part of it.
import { decodeText, encodingOf } from "./decode.ts";
import { sha256 } from "./hash.ts";
import { imageTypeOf } from "./images.ts";
import { isObject } from "./json.ts";
import type { AttachedFile, Content, FilePart } from "./messages.ts";

export const PDF = "application/pdf";
/** The most that Anthropic takes in a whole request. */
export const MAX_FILE_BYTES = 32 * 2 ** 20;

/** Bytes, a `data:` or `https:` URL, or either with its name and type. A `data` that is text is base64. */
export type FileInput =
  | string
  | Uint8Array
  | { data: string | Uint8Array; mimeType?: string; name?: string }
  | { url: string; mimeType?: string; name?: string };

const LONGEST_NAME = 200;
const SAMPLE_BYTES = 1024;
const TEXT_TYPE = /^text\/|[/+](json|jsonl|xml|yaml|toml|csv|javascript|typescript|sql)$/;
const IMAGE_ENDING = /\.(png|jpe?g|gif|webp)$/i;

export function isPdf(bytes: Uint8Array): boolean {
  return /^\W{0,16}%PDF-/.test(Buffer.from(bytes.subarray(0, 32)).toString("latin1"));
}

/** How a model is given a file's text. */
export function textUnderName(name: string, text: string): string {
  return `<file name=${JSON.stringify(name)}>\n${text}\n</file>`;
}

/** The part, or what is wrong with the file, in words that follow its name. */
export function readFileInput(given: unknown): Content[number] | { problem: string } {
  const fields = given instanceof Uint8Array ? { data: given } : typeof given === "string" ? { url: given } : given;
  if (!isObject(fields)) return { problem: "is no file. Give { mimeType, data, name }, or a URL" };
  const { url, data = url, mimeType = fields.mediaType, name = fields.filename } = fields;
  const stated = typeof mimeType === "string" ? mimeType.split(";")[0]?.trim().toLowerCase() : undefined;
  if (data instanceof Uint8Array)
    return fromBytes(Buffer.from(data.buffer, data.byteOffset, data.length), stated, name, charsetIn(mimeType));
  const text = typeof data === "string" ? data.trim() : "";
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return fromAddress(new URL(text), stated, name);
  const [header = "", type] = /^data:([^;,]*)[^,]{0,500};base64,/i.exec(text) ?? [];
  if (text === "" || (data === url && !header) || /[^\w+/=\s-]/.test(text.slice(header.length))) {
    return { problem: "cannot be read. Give `data` as bytes or base64, or `url` as an https: or base64 data: URL" };
  }
  const bytes = Buffer.from(text.slice(header.length), "base64");
  return fromBytes(bytes, stated || type?.toLowerCase(), name, charsetIn(mimeType) ?? charsetIn(header));
}

function charsetIn(mimeType: unknown): string | undefined {
  return typeof mimeType === "string" ? /;\s*charset="?([\w.:-]{1,40})/i.exec(mimeType)?.[1] : undefined;
}

/** The bytes decide, since a provider refuses a file whose type is given wrongly. */
function fromBytes(
  bytes: Buffer,
  stated: string | undefined,
  name: unknown,
  charset?: string,
): FilePart | { problem: string } {
  const size = bytes.length;
  if (size === 0) return { problem: "is empty" };
  if (size > MAX_FILE_BYTES) return { problem: `has ${size} bytes, and the limit is ${MAX_FILE_BYTES}. Split it` };
  const isClaimedPdf = stated === PDF && bytes.subarray(0, SAMPLE_BYTES).includes("%PDF-");
  const mimeType = isClaimedPdf || isPdf(bytes) ? PDF : (imageTypeOf(bytes) ?? textTypeOf(bytes, stated));
  if (!mimeType) {
    const problem = stated === PDF ? "is said to be a PDF, and does not begin like one" : "is no PDF, image or text";
    return { problem: `${problem}. Convert it to PDF, PNG, JPEG, GIF, WebP or text` };
  }
  // A stated charset counts where the bytes leave only a guess, since senders often state a default that is wrong.
  if (
    charset &&
    TEXT_TYPE.test(mimeType) &&
    !/^(utf-?8|us-ascii)$/i.test(charset) &&
    encodingOf(bytes) === "windows-1252"
  ) {
    try {
      return fromBytes(Buffer.from(decodeText(bytes, charset)), mimeType, name);
    } catch {
      return { problem: `has the charset ${charset}, which is not known. Convert it to UTF-8` };
    }
  }
  const pages = mimeType === PDF ? pagesIn(bytes) : undefined;
  const content = { size, ...(pages && { pages }), sha256: sha256(bytes, "hex"), data: bytes.toString("base64") };
  return partOf({ mimeType, name: nameOf(name, mimeType), ...content });
}

function textTypeOf(bytes: Buffer, stated = ""): string | undefined {
  if (TEXT_TYPE.test(stated)) return stated;
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const isUtf16 = /^(fffe|feff)/.test(sample.toString("hex", 0, 2));
  const isBinary = stated === PDF || stated.startsWith("image/") || (!isUtf16 && sample.includes(0));
  return isBinary ? undefined : "text/plain";
}

/** Only for estimates: a PDF may keep its list of pages compressed, and then none is found. */
function pagesIn(bytes: Buffer): number {
  return bytes.toString("latin1").match(/\/Type\s{0,4}\/Page\b/g)?.length ?? 0;
}

/** The provider fetches it, and providers fetch only PDFs and images. */
function fromAddress(url: URL, stated: string | undefined, name: unknown): Content[number] | { problem: string } {
  if (stated ? stated.startsWith("image/") : IMAGE_ENDING.test(url.pathname)) return { type: "image", url: url.href };
  if (stated && stated !== PDF)
    return { problem: "is at a URL and is no PDF or image. Download it, and give its bytes" };
  return partOf({ mimeType: PDF, name: nameOf(name ?? url.pathname.split("/").at(-1), PDF), url: url.href });
}

/** One short line. OpenAI tells a PDF by its ending. */
function nameOf(given: unknown, mimeType: string): string {
  const line = typeof given === "string" ? given.slice(-LONGEST_NAME).replace(/[\p{Cc}\s]+/gu, " ") : "";
  const name = line.trim().toWellFormed() || "file";
  return mimeType === PDF && !/\.pdf$/i.test(name) ? `${name}.pdf` : name;
}

function partOf(file: AttachedFile): FilePart {
  return { type: "text", text: `[File: ${file.name}]`, file };
}
