// Gives one model the files of the history: a PDF as it is or as its text, an image as an image, and text as text.
import { decodeText } from "../../core/decode.ts";
import { messageOf } from "../../core/errors.ts";
import { PDF, textUnderName } from "../../core/files.ts";
import { sha256 } from "../../core/hash.ts";
import { type AttachedFile, type Content, type FilePart, isFile, isImage, type Message } from "../../core/messages.ts";
import { pdfText } from "../../core/pdf.ts";
import { takesPdf } from "../../providers/families.ts";
import { bytesOfFile, outputPath, readWhole, saveOnce } from "../../store/attachments.ts";
import { excerpt } from "../../tools/fit-output.ts";
import type { Run } from "../run.ts";
import { asStoreError } from "../state/session.ts";
import type { Target } from "./target.ts";

/** At three characters a token, the files of a user's message may fill half of the window, and a result's a sixth. */
const CHARS_PER_WINDOW_TOKEN = { user: 1.5, toolResult: 0.5 };

/** What a run has made of each message, so that it is read and rendered once. `form` is all that this depends on. */
const loaded = new WeakMap<Run, { form: string; messages: WeakMap<Message, Message> }>();

export async function withFiles(run: Run, target: Target, messages: readonly Message[]): Promise<Message[]> {
  const { model, lessons, contextWindow } = target;
  const asPdf = takesPdf(model) && !lessons.takesNoPdf && !run.session.state.pdfAsText?.includes(model.ref);
  const form = `${model.ref} ${asPdf} ${contextWindow}`;
  let known = loaded.get(run);
  if (known?.form !== form) known = { form, messages: new WeakMap() };
  loaded.set(run, known);

  const result = [...messages];
  for (const [index, message] of result.entries()) {
    if (message.role === "assistant" || !message.content.some(isFile)) continue;
    let made = known.messages.get(message);
    if (!made) {
      const texts = message.content.filter((part) => isFile(part) && !isImage(part)).length;
      const maxChars = Math.floor((contextWindow * CHARS_PER_WINDOW_TOKEN[message.role]) / texts);
      const form = { asPdf, maxChars, needsText: !asPdf || model.provider.adapter !== undefined };
      const content: Content = [];
      for (const part of message.content) content.push(isFile(part) ? await load(run, part, form) : part);
      made = { ...message, content };
      known.messages.set(message, made);
    }
    result[index] = made;
  }
  return result;
}

interface Form {
  asPdf: boolean;
  /** An adapter may not know of files, so it gets the text too. */
  needsText: boolean;
  maxChars: number;
}

async function load(run: Run, part: FilePart, { asPdf, needsText, maxChars }: Form): Promise<Content[number]> {
  const { mimeType, name, url } = part.file;
  if (url !== undefined) {
    const text = `[The file ${name} is at ${url}. Its content is not given here.]`;
    if (!asPdf) run.emit({ type: "notice", message: `The model cannot fetch ${name}. Give its bytes, not its URL.` });
    return { type: "text", text, ...(asPdf && { file: part.file }) };
  }
  const bytes = await bytesOfFile(run.session.journal.outputs, part.file).catch((error: unknown) => {
    throw asStoreError(error);
  });
  if (!bytes) return unreadable(run, name, "It is no longer stored with the session.");
  if (isImage(part)) return { type: "image", mimeType, data: bytes.toString("base64") };
  const file = mimeType === PDF && asPdf ? { mimeType, name, data: bytes.toString("base64") } : undefined;
  if (file && !needsText) return { type: "text", text: part.text, file };
  try {
    const text = await textOfFile(run, part.file, bytes, maxChars);
    return { type: "text", text: textUnderName(name, text), ...(file && { file }) };
  } catch (error) {
    run.signal.throwIfAborted();
    return { ...unreadable(run, name, messageOf(error)), ...(file && { file }) };
  }
}

function unreadable(run: Run, name: string, why: string): { type: "text"; text: string } {
  const message = `The file ${name} cannot be read. ${why}`;
  run.emit({ type: "notice", message });
  return { type: "text", text: `[${message}]` };
}

/** A PDF's text is saved, which spares later runs the work. So is any text that is cut, for the model to page through. */
async function textOfFile(run: Run, { mimeType }: AttachedFile, bytes: Buffer, maxChars: number): Promise<string> {
  const { outputs } = run.session.journal;
  const name = `text-${sha256(bytes, "hex")}`;
  const kept = mimeType === PDF ? (await readWhole(outputs, outputPath(name)))?.toString() : undefined;
  const whole = kept?.endsWith(END) ? kept.slice(0, -END.length) : undefined;
  const text = run.settings.secrets.redact(
    whole ?? (mimeType === PDF ? await pdfText(bytes, run.signal) : decodeText(bytes).replaceAll("\r\n", "\n")),
  );
  if (text.length <= maxChars && (whole !== undefined || mimeType !== PDF)) return text;
  const saved = await saveOnce(outputs, name, Buffer.from(text + END)).then(
    (path) => ({ path }),
    (error: unknown) => ({ failure: messageOf(error) }),
  );
  if (text.length <= maxChars) return text;
  run.emit({ type: "notice", message: "A file's text is too long for the model, which gets its start and its end." });
  return excerpt({ head: text, tail: text, length: text.length, saved }, maxChars);
}

/** Tells a saved text from one whose writing was cut off. */
const END = "\n[End of file]\n";
