// Finds the lines of a journal that may hold totals. A long run has none between its start and its end, so where they
// are in a large file is remembered, also beside its bookmark, and only what has been added is searched.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { type Line, lineAt, linesBackward, type Source } from "./lines.ts";
import { bookmarkFolderOf } from "./names.ts";
import { isCheckpoint, markAt } from "./reading.ts";

const TOTALS = Buffer.from('"totals"');
const RUN_START = Buffer.from('{"type":"run.start"');
const LARGE_BYTES = 256 * 1024;

/** `starts` has all such lines between `floor` and `end`, newest first. */
interface Searched {
  floor: number;
  end: number;
  mark: string;
  starts: number[];
}

const searches = new LRUCache<string, Searched>({ max: 256 });

/** A checkpoint has the word within its state. */
const mayHoldTotals = (line: Line): boolean => line.bytes.includes(TOTALS) && !isCheckpoint(line);

/** Newest first, between `floor` and `end`, at each of which a line starts. */
export function* totalsLines(source: Source, path: string, floor: number, end: number): Generator<Line> {
  const between = (from: number, size: number): Iterable<Line> => linesBackward({ ...source, size }, from);
  const known = searches.get(path) ?? (end >= LARGE_BYTES ? savedSearch(path) : undefined);
  const isKnown = known && known.end <= end && known.mark === markAt(source, known.end);
  const searched: Searched = { floor: end, end, mark: "", starts: [] };
  if (isKnown) {
    const added = [...between(known.end, end)].filter(mayHoldTotals);
    Object.assign(searched, { floor: known.floor, starts: [...added.map(({ start }) => start), ...known.starts] });
  }
  try {
    for (const start of [...searched.starts]) yield lineAt(source, start);
    for (const line of between(floor, searched.floor)) {
      searched.floor = line.start;
      if (!mayHoldTotals(line)) continue;
      searched.starts.push(line.start);
      yield line;
    }
  } finally {
    if (end - searched.floor >= LARGE_BYTES) searches.set(path, { ...searched, mark: markAt(source, end) });
  }
}

export function savedSearchPath(path: string): string {
  return join(bookmarkFolderOf(path), "totals.json");
}

/** The search back to the last run's start, to be saved. `undefined` where it is quickly done again. */
export function searchOfLastRun(source: Source, path: string): string | undefined {
  // Readers look at the newest entry themselves, and search from where it starts.
  const [, newest] = linesBackward(source, 0);
  const end = newest?.start ?? 0;
  const starts: number[] = [];
  for (const { start, bytes } of totalsLines(source, path, 0, end)) {
    starts.push(start);
    if (bytes.subarray(0, RUN_START.length).equals(RUN_START)) break;
  }
  const floor = starts.at(-1) ?? 0;
  if (end - floor < LARGE_BYTES) return undefined;
  return JSON.stringify({ floor, end, mark: markAt(source, end), starts } satisfies Searched);
}

function savedSearch(path: string): Searched | undefined {
  try {
    const saved: Searched = JSON.parse(readFileSync(savedSearchPath(path), "utf8"));
    return [saved.floor, saved.end, ...saved.starts].every(isPlace) ? saved : undefined;
  } catch {
    return undefined;
  }
}

const isPlace = (value: number): boolean => Number.isInteger(value) && value >= 0;
