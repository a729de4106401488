// What the person asks: the prompt and its images and files.

import { cleanPath, savedText, unwrap } from "../config/pasted.ts";
import { codeOf, KeelsonError, messageOf } from "../core/errors.ts";
import type { FileInput } from "../core/files.ts";
import { basename, fs } from "../core/node.ts";
import type { ImageInput } from "../runner/types.ts";
import { usageError } from "./command.ts";

const MEGABYTE = 1024 * 1024;
const LARGEST_INPUT_MB = 32;
const READ_PROBLEMS: Record<string, string> = { ENOENT: "there is no such file", EISDIR: "it is a folder" };
const NO_PROMPT = 'There is no prompt. Give one in quotes, as in: keelson run "Fix the failing test", or pipe it in.';

export async function readAll(
  source: AsyncIterable<Buffer>,
  what: string,
  largestMb = LARGEST_INPUT_MB,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > largestMb * MEGABYTE) throw usageError(`${what} is over ${largestMb} MB. Send less.`);
      chunks.push(chunk);
    }
  } catch (error) {
    if (error instanceof KeelsonError) throw error;
    const problem = READ_PROBLEMS[codeOf(error) ?? ""] ?? messageOf(error);
    throw usageError(`${what} cannot be read: ${problem}. Check the path.`);
  }
  return Buffer.concat(chunks);
}

async function readStdin(): Promise<string> {
  const text = savedText(await readAll(process.stdin, "The prompt on stdin"));
  if (!text.includes("\0")) return text;
  throw usageError("The prompt on stdin is not text. Pass an image with --image, or a PDF with --file.");
}

/**
 * Stdin beside a prompt is neither read nor waited for: a script may leave it open, or be reading its own lines from it.
 * A socket is what Node gives any child, so there only input that does come is worth a word.
 */
function noticeUnreadInput(warn: (message: string) => void): void {
  const notice = (): void =>
    warn('Stdin is not part of the prompt. To send it, add "-", as in: keelson run "Review this:" -');
  const stats = fs.fstatSync(0);
  if (stats.isFIFO() || (stats.isFile() && stats.size > 0)) notice();
  else if (stats.isSocket()) {
    process.stdin
      .on("error", () => {})
      .once("data", () => {
        process.stdin.pause();
        notice();
      })
      .unref?.();
  }
}

/** The words, with stdin in the place of "-". With no words it is stdin, unless that is a terminal. */
export async function readPrompt(words: readonly string[], warn: (message: string) => void): Promise<string> {
  if (words.length === 0 && process.stdin.isTTY) throw usageError(NO_PROMPT);
  const at = words.length === 0 ? 0 : words.findIndex((word, i) => word === "-" && (i === 0 || i === words.length - 1));
  if (at < 0) noticeUnreadInput(warn);
  const parts =
    at < 0 ? [words.join(" ")] : [words.slice(0, at).join(" "), await readStdin(), words.slice(at + 1).join(" ")];
  const prompt = parts.map(tidy).filter(Boolean).join("\n\n");
  if (/^[\s\u200b]*$/.test(prompt)) throw usageError(NO_PROMPT);
  return prompt;
}

/** The first line keeps its indentation, which matters in code. */
export function tidy(text: string): string {
  const lines = text.replace(/^\ufeff+/, "").replace(/\r\n?/g, "\n");
  const firstLine = lines.lastIndexOf("\n", Math.max(0, lines.search(/\S/))) + 1;
  return lines.slice(firstLine).trimEnd();
}

export function readImages(sources: readonly string[] = []): Promise<ImageInput[]> {
  const read = async (source: string): Promise<ImageInput> =>
    /^(https?|data):/i.test(source) ? source : readAll(fs.createReadStream(cleanPath(source)), `The image ${source}`);
  return Promise.all(sources.map(unwrap).map(read));
}

export function readFiles(sources: readonly string[] = []): Promise<FileInput[]> {
  const read = async (source: string): Promise<FileInput> => {
    if (/^(https?|data):/i.test(source)) return source;
    const path = cleanPath(source);
    return { name: basename(path), data: await readAll(fs.createReadStream(path), `The file ${source}`) };
  };
  return Promise.all(sources.map(unwrap).map(read));
}
