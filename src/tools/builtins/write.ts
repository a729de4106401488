import { stat } from "node:fs/promises";
import { codeOf } from "../../core/errors.ts";
import type { ToolContext } from "../types.ts";
import { assertRegularFile, readStart, replaceFile } from "./files.ts";
import { decoderFor, detectFormat, encodeText, PLAIN_TEXT, SAMPLE_BYTES, withLineEnds } from "./text-format.ts";
import { withConfined } from "./workspace.ts";

export interface WriteArgs {
  path: string;
  content: string;
}

export interface EditArgs {
  path: string;
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

/** `edit` holds the whole file in memory. */
const MAX_EDIT_BYTES = 32 * 1024 * 1024;

export function write({ path, content }: WriteArgs, context: ToolContext): Promise<string> {
  return changeFile(path, context, async (realPath) => {
    const old = await stat(realPath).catch((error) => (codeOf(error) === "ENOENT" ? undefined : Promise.reject(error)));
    if (old) assertRegularFile(old, path);
    const sample = old ? await readStart(realPath, SAMPLE_BYTES) : new Uint8Array();
    const format = detectFormat(sample) ?? PLAIN_TEXT;

    const oldText = decoderFor(format)(sample);
    if (content.includes("[redacted]") && context.host.secrets.redact(oldText) !== oldText) {
      throw new Error(`${path} holds a secret that "[redacted]" would overwrite. Use edit on the other lines.`);
    }
    const text = format.lineEnd === "\n" ? content : withLineEnds(content, format.lineEnd);
    const bytes = encodeText(text, format) ?? Buffer.from(text);
    await replaceFile(realPath, bytes, old);
    return `Wrote ${bytes.length} bytes to ${path}.`;
  });
}

export function edit(args: EditArgs, context: ToolContext): Promise<string> {
  const { path } = args;
  return changeFile(path, context, async (realPath) => {
    const old = await stat(realPath);
    assertRegularFile(old, path);
    if (old.size > MAX_EDIT_BYTES) throw new Error(`${path} is over the limit of ${MAX_EDIT_BYTES} bytes for edit.`);
    const bytes = await readStart(realPath, old.size);
    const format = detectFormat(bytes);
    const text = format ? decoderFor(format)(bytes) : "";
    if (!format || !encodeText(text, format)?.equals(bytes)) {
      throw new Error(`${path} holds bytes that are not text, and an edit would damage them.`);
    }

    const kept = textAround(text, args);
    const changed = encodeText(kept.join(withLineEnds(args.newText, format.lineEnd)), format);
    if (!changed) {
      throw new Error(
        `${path} is not saved as Unicode, and cannot hold the characters of newText. Use write, which saves it as UTF-8.`,
      );
    }
    await replaceFile(realPath, changed, old);
    return `Replaced ${kept.length - 1} ${kept.length === 2 ? "occurrence" : "occurrences"} in ${path}.`;
  });
}

/** The pieces of `text` between the occurrences of `oldText`, matched whatever their line ends and left as they are. */
function textAround(text: string, { path, oldText, replaceAll }: EditArgs): string[] {
  const [plain, wanted] = [withLineEnds(text, "\n"), withLineEnds(oldText, "\n")];
  const pieces = plain.split(wanted);
  if (pieces.length === 1) {
    const squeeze = (words: string): string => words.replace(/\s+/g, "");
    const hint = squeeze(plain).includes(squeeze(wanted)) ? ", though text that differs only in spacing is" : "";
    throw new Error(`oldText is not in ${path}${hint}. Read the file, and copy the text exactly.`);
  }
  if (!replaceAll && plain.indexOf(wanted) !== plain.lastIndexOf(wanted)) {
    const times = Math.max(2, pieces.length - 1);
    throw new Error(`oldText occurs ${times} times in ${path}. Add the lines around it, or set replaceAll.`);
  }

  let at = 0;
  const take = (plainLength: number): string => {
    const start = at;
    for (let taken = 0; taken < plainLength; taken++) at += text[at] === "\r" && text[at + 1] === "\n" ? 2 : 1;
    return text.slice(start, at);
  };
  return pieces.map((piece) => {
    const original = take(piece.length);
    take(wanted.length);
    return original;
  });
}

const lastChanges = new Map<string, Promise<string>>();

/** Changes to one file take turns, or two runs that edit it at once would lose one of the edits. */
function changeFile(
  path: string,
  context: ToolContext,
  change: (realPath: string) => Promise<string>,
): Promise<string> {
  return withConfined(context.cwd, path, (realPath) => {
    const begin = async (): Promise<string> => {
      context.signal.throwIfAborted();
      return change(realPath);
    };
    const turn = lastChanges.get(realPath)?.then(begin, begin) ?? begin();
    lastChanges.set(realPath, turn);
    return turn.finally(() => lastChanges.get(realPath) === turn && lastChanges.delete(realPath));
  });
}
