// A file's bytes are kept among the session's saved outputs, under their hash, and the journal holds only that name.
import { sha256 } from "../core/hash.ts";
import { type AttachedFile, isFile, type Message } from "../core/messages.ts";
import type { Entry, Header } from "./entries.ts";
import type { SavedOutputs, Store } from "./types.ts";

type Readable = Pick<SavedOutputs, "open">;

/** In base64. A smaller file costs less in the journal than beside it. */
const LARGEST_INLINE = 4096;

export const isWorthSaving = ({ data }: AttachedFile): boolean => data !== undefined && data.length > LARGEST_INLINE;

/** The short form of a path, which holds wherever the store is moved or copied. A custom store may not know it. */
export const outputPath = (name: string): string => `output://${name}`;

/** `name` must follow from the bytes. Gives the path. */
export async function saveOnce(outputs: SavedOutputs, name: string, bytes: Uint8Array): Promise<string> {
  const isThere = async (): Promise<boolean> => {
    const reader = await outputs.open(outputPath(name));
    await reader?.close();
    return reader?.size === bytes.length;
  };
  if (await isThere()) return outputPath(name);
  const writer = await outputs.create(name);
  await writer.write(bytes).finally(() => writer.close());
  return (await isThere()) ? outputPath(name) : writer.path;
}

export async function readWhole(outputs: Readable, path: string): Promise<Buffer | undefined> {
  const reader = await outputs.open(path);
  if (!reader) return undefined;
  const pieces: Uint8Array[] = [];
  try {
    for (let at = 0; at < reader.size && pieces.at(-1)?.length !== 0; at += pieces.at(-1)?.length ?? 0) {
      pieces.push(await reader.read(at, reader.size - at));
    }
  } finally {
    await reader.close();
  }
  return Buffer.concat(pieces);
}

/** The file as it stands once its bytes are beside the journal. */
export async function saveFile(outputs: SavedOutputs, file: AttachedFile, bytes: Buffer): Promise<AttachedFile> {
  const hash = sha256(bytes, "hex");
  const savedAs = await saveOnce(outputs, `file-${hash}`, bytes);
  return { ...file, data: undefined, size: bytes.length, sha256: hash, savedAs };
}

/** `undefined` for a file at a URL, and for one that has been lost or changed. */
export async function bytesOfFile(outputs: Readable, file: AttachedFile): Promise<Buffer | undefined> {
  if (file.data !== undefined) return Buffer.from(file.data, "base64");
  const bytes = file.savedAs === undefined ? undefined : await readWhole(outputs, file.savedAs);
  return bytes && sha256(bytes, "hex") === file.sha256 ? bytes : undefined;
}

/** The entries with `change` made to each saved file, one at a time. One that is lost stays as it is. */
export async function mapSavedFiles(
  store: Store,
  sessionId: string,
  entries: readonly Entry[],
  change: (file: AttachedFile, bytes: Buffer) => AttachedFile | Promise<AttachedFile>,
): Promise<Entry[]> {
  const holdsFile = (entry: Entry): entry is Entry & { message: Message } =>
    "message" in entry && typeof entry.message === "object" && entry.message.content.some(isSaved);
  if (!entries.some(holdsFile)) return [...entries];
  const unlocked = await store.outputs?.(sessionId);
  const journal = unlocked ? undefined : await store.open(sessionId, {});
  const outputs = unlocked ?? journal?.outputs;
  try {
    const changed: Entry[] = [];
    for (const entry of entries) {
      const copy = holdsFile(entry) ? structuredClone(entry) : undefined;
      for (const part of copy?.message.content ?? []) {
        const bytes = outputs && isFile(part) && isSaved(part) && (await bytesOfFile(outputs, part.file));
        if (bytes) part.file = await change(part.file, bytes);
      }
      changed.push(copy ?? entry);
    }
    return changed;
  } finally {
    await journal?.close();
  }
}

const isSaved = (part: Message["content"][number]): boolean => isFile(part) && part.file.savedAs !== undefined;

/** The journal with every file's `data` in it, so that it stands alone. */
export async function readWithFiles(
  store: Store,
  sessionId: string,
): Promise<{ header: Header; entries: Entry[] } | undefined> {
  const stored = await store.read(sessionId);
  const inline = ({ savedAs: _, ...file }: AttachedFile, bytes: Buffer): AttachedFile => ({
    ...file,
    data: bytes.toString("base64"),
  });
  return stored && { ...stored, entries: await mapSavedFiles(store, sessionId, stored.entries, inline) };
}
