import { LRUCache } from "lru-cache";
import { fold } from "../../loop/state/fold.ts";
import { outline } from "../../store/summary.ts";
import type { Store } from "../../store/types.ts";
import type { SessionOverview, Sessions } from "../types.ts";
import { timelineOf } from "./timeline.ts";

const LONG = { entries: 200, chars: 1 << 20 };
const ENTRY_OVERHEAD_CHARS = 400;
const KEPT = { max: 4, maxSize: 64 << 20, ttl: 60_000, ttlAutopurge: true, updateAgeOnGet: true };

/** A console asks for the same long session page by page, so the last few are kept until they change. */
export function overviewsOf(store: Store, readWhole: Sessions["read"]): Sessions["overview"] {
  const cache = new LRUCache<string, { stamp: string; overview: SessionOverview }>(KEPT);
  return async (id) => {
    const live = await store.read(id, { live: true });
    // A journal only grows, so the ends of its live part tell whether it has changed.
    const stamp = [live?.header.createdAt, live?.entries[0]?.at, live?.entries.length, live?.entries.at(-1)?.at].join();
    const kept = cache.get(id);
    if (kept?.stamp === stamp) return kept.overview;
    cache.delete(id);

    if (!live) return undefined;
    const isWhole = !live.entries.some(({ type }) => type === "checkpoint" || type === "compaction");
    const record = isWhole ? { ...live, messages: fold(live.entries).messages } : await readWhole(id);
    if (!record) return undefined;
    const { header, entries, messages } = record;
    const summary = { createdAt: header.createdAt, ...outline(entries.toReversed(), header.createdAt) };
    const overview = { summary, runs: timelineOf(entries).runs, messages };
    const size = entries.length * ENTRY_OVERHEAD_CHARS + charsIn(messages);
    if (entries.length >= LONG.entries || size >= LONG.chars) cache.set(id, { stamp, overview }, { size });
    return overview;
  };
}

function charsIn(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum: number, inner) => sum + charsIn(inner), 0);
}
