import { basename } from "node:path";
import { isPdf, MAX_FILE_BYTES } from "../../core/files.ts";
import { imageTypeOf } from "../../core/images.ts";
import { pdfText } from "../../core/pdf.ts";
import type { OutputReader } from "../../store/types.ts";
import { MAX_IMAGE_BYTES, toolOutput } from "../output.ts";
import type { CallCheck, ToolContext, ToolOutput } from "../types.ts";
import { missingFile } from "./missing.ts";
import { type PageRequest, readPage } from "./page.ts";
import { redactStream } from "./redact.ts";
import { judgeLook, locateFor } from "./rules/paths.ts";
import { decoderFor, detectFormat, PLAIN_TEXT, SAMPLE_BYTES, type TextFormat, withLineEnds } from "./text-format.ts";
import { assertRegularFile, explaining, type Located, type Workspace } from "./workspace.ts";

export interface ReadArgs extends PageRequest {
  path: string;
}

type Source = Pick<OutputReader, "size" | "read">;

const CHUNK_BYTES = 256 * 1024;

export function check({ path }: ReadArgs, workspace: Workspace): Promise<CallCheck | undefined> {
  return judgeLook(workspace, "read", path);
}

export async function execute(args: ReadArgs, workspace: Workspace): Promise<string | ToolOutput> {
  const { context, environment } = workspace;
  const saved = await context.host.outputs.open(args.path);
  if (saved) return readText(saved, PLAIN_TEXT, args, context).finally(() => saved.close());

  const file = await locateFor(workspace, "read", args.path);
  if (file.kind === "missing") throw await missingFile(workspace, file);
  if (file.kind === "folder") return explaining(args.path, readFolder(file, args, workspace));
  assertRegularFile(file);
  const read: Source["read"] = (position, length) => environment.read(file.realPath, position, length);
  return explaining(args.path, readFile({ size: file.size, read }, args, context));
}

/** Says that these are only names, or a small model takes the listing for the content that it wanted. */
async function readFolder(folder: Located, page: PageRequest, { environment, context }: Workspace): Promise<string> {
  const entries = await environment.list(folder.realPath);
  if (entries.length === 0) return `${folder.path} is an empty folder.`;
  const names = entries.map(({ name, kind }) => `${name}${kind === "folder" ? "/" : ""}\n`).sort();
  const note = "\n[This is a folder, and these are only names. To see what a file says, call read with its path.]";
  return (await readPage([names.join("")], page, context.host.maxResultChars - note.length)) + note;
}

async function readFile(file: Source, args: ReadArgs, context: ToolContext): Promise<string | ToolOutput> {
  const sample = await file.read(0, SAMPLE_BYTES);
  if (isPdf(sample)) return readPdf(file, args, context);
  const mimeType = imageTypeOf(sample);
  if (mimeType) {
    const about = `${args.path} is an image (${mimeType}, ${file.size} bytes).`;
    if (file.size > MAX_IMAGE_BYTES) throw new Error(`${about} The limit is ${MAX_IMAGE_BYTES}: read a smaller copy.`);
    return toolOutput({ text: about, images: [{ mimeType, data: await file.read(0, file.size) }] });
  }
  const format = detectFormat(sample);
  if (!format)
    throw new Error(`${args.path} is a binary file (${file.size} bytes). Only text, images and PDFs can be read.`);
  return readText(file, format, args, context);
}

/** The whole file, which the model gets in the best form that it takes. A later page is asked of its text. */
async function readPdf(file: Source, args: ReadArgs, { host, signal }: ToolContext): Promise<string | ToolOutput> {
  const about = `${args.path} is a PDF (${file.size} bytes).`;
  if (file.size > MAX_FILE_BYTES) throw new Error(`${about} The limit is ${MAX_FILE_BYTES}: read a part of it.`);
  const data = await file.read(0, file.size);
  if ((args.offset ?? 0) <= 1) return toolOutput({ text: about, files: [{ data, name: basename(args.path) }] });
  return readPage([host.secrets.redact(await pdfText(data, signal))], args, host.maxResultChars);
}

function readText(file: Source, format: TextFormat, page: PageRequest, context: ToolContext): Promise<string> {
  const { host, signal } = context;
  // Secrets are hidden before the text is cut, or each of two pages could show half of one.
  return readPage(redactStream(cleanText(file, format, signal), host.secrets), page, host.maxResultChars);
}

/** The text with no byte order mark and with plain line ends. */
async function* cleanText(file: Source, format: TextFormat, signal: AbortSignal): AsyncGenerator<string> {
  const decode = decoderFor(format);
  let held = "";
  for (let position = 0; position < file.size; ) {
    signal.throwIfAborted();
    const bytes = await file.read(position, Math.min(CHUNK_BYTES, file.size - position));
    if (bytes.length === 0) break;
    position += bytes.length;
    const text = held + decode(bytes);
    held = text.endsWith("\r") ? "\r" : "";
    yield withLineEnds(text.slice(0, text.length - held.length), "\n");
  }
  yield held + decode();
}
