// What a listing shows of one journal, from its first line and its last few.
import type { Entry } from "../entries.ts";
import { outline } from "../summary.ts";
import type { SessionSummary } from "../types.ts";
import { type Source, withSource } from "./lines.ts";
import { idOfFileName } from "./names.ts";
import { entriesBackward, readTop, type Top } from "./reading.ts";

const TOTALS = Buffer.from('"totals"');

export function summaryOf(path: string, name: string): SessionSummary | undefined {
  try {
    return withSource(path, (source) => {
      const top = readTop(source, path);
      const id = idOfFileName(name, top.fields.id);
      if (id === undefined || source.size === 0) return undefined;
      const createdAt = typeof top.fields.createdAt === "number" ? top.fields.createdAt : 0;
      return { id, createdAt, ...outline(landmarks(source, top, path), createdAt) };
    });
  } catch {
    // One unreadable or newer journal must not hide the others. Opening it says what is wrong.
    return undefined;
  }
}

/** The newest entry, then only those that may hold totals. */
export function* landmarks(source: Source, top: Top, path: string): Generator<Entry> {
  let dated = false;
  for (const entry of entriesBackward(source, top, path, ({ bytes }) => !dated || bytes.includes(TOTALS))) {
    dated ||= entry.type !== "damaged";
    yield entry;
  }
}
