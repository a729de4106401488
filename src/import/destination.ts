// Writes what an import has made, without replacing anything that is there.
import { closeSync, existsSync, fsyncSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { codeOf, KeelsonError, messageOf } from "../core/errors.ts";
import { canonicalJson } from "../core/json.ts";
import type { Entry } from "../store/entries.ts";
import { openPrivate, writeAll } from "../store/file/disk.ts";
import type { OpenOptions, Store } from "../store/types.ts";
import type { ImportedSession, ImportReport } from "./types.ts";

/** Follows links, and takes paths that do not exist yet. */
export function isWithin(folder: string, path: string): boolean {
  const real = (given: string): string =>
    existsSync(given) || dirname(given) === given ? realpathSync(given) : join(real(dirname(given)), basename(given));
  const way = relative(real(folder), real(path));
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** The file holds keys, so only its owner may read it. */
export function writeConfigOnce(file: string, text: string): ImportReport["config"]["outcome"] {
  let fd: number | undefined;
  try {
    if (existsSync(file)) return readFileSync(file, "utf8") === text ? "unchanged" : "kept";
    fd = openPrivate(file, "wx");
    writeAll(fd, text);
    fsyncSync(fd);
    return "written";
  } catch (error) {
    // Half a config would be kept by the next import.
    if (fd !== undefined) rmSync(file);
    const problem = codeOf(error) === "EISDIR" ? "it is a folder" : messageOf(error);
    throw new KeelsonError("usage", `Cannot write the config ${file}: ${problem}. Name another file with --config.`);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

const stamp = (entry: Entry): string => canonicalJson(JSON.parse(JSON.stringify(entry)));

/** Also completes a journal that an earlier import was stopped in the middle of. `taken`: the id holds another history. */
export async function writeSessionOnce(
  store: Store,
  id: string,
  header: Pick<OpenOptions, "cwd" | "createdAt">,
  entries: Entry[],
): Promise<ImportedSession["outcome"] | "taken"> {
  const storedEntries = async (): Promise<Entry[]> => (await store.read(id))?.entries ?? [];
  const stored = await storedEntries();
  const agrees = entries.every((entry, index) => !stored[index] || stamp(stored[index]) === stamp(entry));
  if (!agrees) return "taken";
  if (stored.length >= entries.length) return "already_there";

  const journal = await store.open(id, header);
  try {
    // Another import may have held the lock first.
    if ((await storedEntries()).length !== stored.length) return "already_there";
    await journal.append(entries.slice(stored.length));
    return "imported";
  } finally {
    await journal.close();
  }
}
