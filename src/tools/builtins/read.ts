import { readdir, stat } from "node:fs/promises";
import { imageTypeOf } from "../../core/images.ts";
import type { OutputReader } from "../../store/types.ts";
import { MAX_IMAGE_BYTES, toolOutput } from "../output.ts";
import type { ToolContext, ToolOutput } from "../types.ts";
import { assertRegularFile, openFile } from "./files.ts";
import { type PageRequest, readPage } from "./page.ts";
import { redactStream } from "./redact.ts";
import { decoderFor, detectFormat, PLAIN_TEXT, SAMPLE_BYTES, type TextFormat, withLineEnds } from "./text-format.ts";
import { withConfined } from "./workspace.ts";

export interface ReadArgs extends PageRequest {
  path: string;
}

const CHUNK_BYTES = 256 * 1024;

export async function read(args: ReadArgs, context: ToolContext): Promise<string | ToolOutput> {
  const saved = await context.host.outputs.open(args.path);
  if (saved) return readText(saved, PLAIN_TEXT, args, context).finally(() => saved.close());

  return withConfined(context.cwd, args.path, async (realPath) => {
    const stats = await stat(realPath);
    if (stats.isDirectory()) return readPage(listing(realPath), args, context.host.maxResultChars);
    assertRegularFile(stats, args.path);
    const file = await openFile(realPath, stats.size);
    return readFile(file, args, context).finally(file.close);
  });
}

async function readFile(file: OutputReader, args: ReadArgs, context: ToolContext): Promise<string | ToolOutput> {
  const sample = await file.read(0, SAMPLE_BYTES);
  const mimeType = imageTypeOf(sample);
  if (mimeType) {
    const about = `${args.path} is an image (${mimeType}, ${file.size} bytes).`;
    if (file.size > MAX_IMAGE_BYTES) throw new Error(`${about} The limit is ${MAX_IMAGE_BYTES}: read a smaller copy.`);
    return toolOutput({ text: about, images: [{ mimeType, data: await file.read(0, file.size) }] });
  }
  const format = detectFormat(sample);
  if (!format) throw new Error(`${args.path} is a binary file (${file.size} bytes). Only text and images can be read.`);
  return readText(file, format, args, context);
}

function readText(file: OutputReader, format: TextFormat, page: PageRequest, context: ToolContext): Promise<string> {
  const { host, signal } = context;
  // Secrets are hidden before the text is cut, or each of two pages could show half of one.
  return readPage(redactStream(cleanText(file, format, signal), host.secrets), page, host.maxResultChars);
}

/** The text with no byte order mark and with plain line ends. */
async function* cleanText(file: OutputReader, format: TextFormat, signal: AbortSignal): AsyncGenerator<string> {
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

async function* listing(folder: string): AsyncGenerator<string> {
  const entries = await readdir(folder, { withFileTypes: true });
  const lines = entries.map((entry) => `${entry.name}${entry.isDirectory() ? "/" : ""}\n`);
  yield lines.sort().join("");
}
