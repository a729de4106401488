import { messageOf } from "../core/errors.ts";
import { imageTypeOf } from "../core/images.ts";
import { attachmentsOf, type Content, type ImagePart, textContent } from "../core/messages.ts";
import { headOf, tailOf } from "../core/text.ts";
import type { SavedOutputs } from "../store/types.ts";
import { imageNote, MAX_IMAGE_BYTES, tooLarge } from "./output.ts";
import type { ToolHost, ToolOutput } from "./types.ts";

const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;
const SAVE_CHUNK_CHARS = 1024 * 1024;

/** Makes a result fit for the history: no secret, no image that providers refuse, and no more text than the limit. */
export async function fitOutput(output: ToolOutput, name: string, host: ToolHost): Promise<ToolOutput> {
  let length = 0;
  const content: Content = [];
  for (const original of output.content) {
    let part = original.type === "image" ? admitImage(original) : original;
    if (part.type === "text" && !part.file) {
      const text = host.secrets.redact(part.text);
      length += text.length;
      if (text !== part.text) part = { ...part, text };
    }
    content.push(part);
  }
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
    const writer = await outputs.create(name.replace(/[^\w-]/g, "_").slice(-100));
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
