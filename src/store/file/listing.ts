import { readdirSync } from "node:fs";
import { sep } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import type { Entry } from "../entries.ts";
import { outline, pageOf } from "../summary.ts";
import type { ListOptions, SessionSummary } from "../types.ts";
import { unlessMissing } from "./disk.ts";
import { type Source, withSource } from "./lines.ts";
import { type Locks, systemLocks } from "./lock.ts";
import { fileNameOf, idOfFileName } from "./names.ts";
import { entriesBackward, readTop, type Top } from "./reading.ts";

export const JOURNAL_SUFFIX = ".jsonl";
/** Synchronous reads are several times quicker, so they are done in turns short enough for a server. */
const FILES_PER_TURN = 200;
const TOTALS = Buffer.from('"totals"');

export async function listSessions(folder: string, options?: ListOptions, locks?: Locks): Promise<SessionSummary[]> {
  const files = (unlessMissing(() => readdirSync(folder)) ?? []).filter((file) => file.endsWith(JOURNAL_SUFFIX));
  const sessions: SessionSummary[] = [];
  for (const [index, file] of files.entries()) {
    if (index % FILES_PER_TURN === FILES_PER_TURN - 1) await breathe();
    const summary = summaryOf(folder + sep + file, file.slice(0, -JOURNAL_SUFFIX.length));
    if (summary) sessions.push(summary);
  }
  const page = pageOf(sessions, options);
  for (const session of page.filter(({ status }) => status === "running")) {
    const path = folder + sep + fileNameOf(session.id) + JOURNAL_SUFFIX;
    if ((locks ?? systemLocks()).isLocked(path)) continue;
    // Its run may have ended since the file was read.
    Object.assign(session, summaryOf(path, fileNameOf(session.id)));
    if (session.status === "running") session.status = "crashed";
  }
  return page;
}

function summaryOf(path: string, name: string): SessionSummary | undefined {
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
function* landmarks(source: Source, top: Top, path: string): Generator<Entry> {
  let dated = false;
  for (const entry of entriesBackward(source, top, path, ({ bytes }) => !dated || bytes.includes(TOTALS))) {
    dated ||= entry.type !== "damaged";
    yield entry;
  }
}
