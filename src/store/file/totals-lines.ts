// Finds the lines of a journal that may hold totals. A long run has none between its start and its end, so where they
// are in a large file is remembered, and only what has been added is searched.
import { LRUCache } from "lru-cache";
import { type Line, lineAt, linesBackward, type Source } from "./lines.ts";
import { markAt } from "./reading.ts";

const TOTALS = Buffer.from('"totals"');
const LARGE_BYTES = 256 * 1024;

/** `starts` has all such lines between `floor` and `end`, newest first. */
interface Searched {
  floor: number;
  end: number;
  mark: string;
  starts: number[];
}

const searches = new LRUCache<string, Searched>({ max: 256 });

/** Newest first, between `floor` and `end`, at each of which a line starts. */
export function* totalsLines(source: Source, path: string, floor: number, end: number): Generator<Line> {
  const between = (from: number, size: number): Iterable<Line> => linesBackward({ ...source, size }, from);
  const known = searches.get(path);
  const isKnown = known && known.end <= end && known.mark === markAt(source, known.end);
  const searched: Searched = { floor: end, end, mark: "", starts: [] };
  if (isKnown) {
    const added = [...between(known.end, end)].filter(({ bytes }) => bytes.includes(TOTALS));
    Object.assign(searched, { floor: known.floor, starts: [...added.map(({ start }) => start), ...known.starts] });
  }
  try {
    for (const start of [...searched.starts]) yield lineAt(source, start);
    for (const line of between(floor, searched.floor)) {
      searched.floor = line.start;
      if (!line.bytes.includes(TOTALS)) continue;
      searched.starts.push(line.start);
      yield line;
    }
  } finally {
    if (end - searched.floor >= LARGE_BYTES) searches.set(path, { ...searched, mark: markAt(source, end) });
  }
}
