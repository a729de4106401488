// What a listing shows of one journal, from its first lines and its last.
import type { Entry } from "../entries.ts";
import { searchedPrompt } from "../search.ts";
import { type Listed, listed, outline } from "../summary.ts";
import { linesBackward, type Source, withSource } from "./lines.ts";
import { idOfFileName } from "./names.ts";
import { entriesOn, firstMessages, isTorn, readTop, type Top } from "./reading.ts";
import { totalsLines } from "./totals-lines.ts";

export function summaryOf(path: string, name: string): Listed | undefined {
  try {
    return withSource(path, (source) => {
      const top = readTop(source, path);
      const id = idOfFileName(name, top.fields.id);
      if (id === undefined || source.size === 0) return undefined;
      const createdAt = typeof top.fields.createdAt === "number" ? top.fields.createdAt : 0;
      const summary = { id, createdAt, ...outline(landmarks(source, top, path), createdAt) };
      return listed(summary, searchedPrompt(firstMessages(source, top)));
    });
  } catch {
    // One unreadable or newer journal must not hide the others. Opening it says what is wrong.
    return undefined;
  }
}

/** The newest entry, then only those that may hold totals. */
export function* landmarks(source: Source, top: Top, path: string): Generator<Entry> {
  let end = top.entriesStart;
  for (const line of linesBackward(source, top.entriesStart)) {
    const isLast = line.start + line.bytes.length === source.size;
    const entries = isLast && isTorn(line) ? [] : entriesOn(line, path);
    yield* entries;
    if (entries.every(({ type }) => type === "damaged")) continue;
    end = line.start;
    break;
  }
  for (const line of totalsLines(source, path, top.entriesStart, end)) yield* entriesOn(line, path);
}
