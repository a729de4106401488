// Reads as little as a view needs: on from this process's last reading, else from the bookmark, else the whole journal.
import { LRUCache } from "lru-cache";
import { NamedMutex } from "../../store/mutex.ts";
import type { Store } from "../../store/types.ts";
import type { Sessions } from "../types.ts";
import { readBookmark } from "./bookmark.ts";
import { overviewOf, type Reading, readOn } from "./reading.ts";

const LONG_CHARS = 100_000;
const KEPT = { max: 16, maxSize: 256 << 20, ttl: 600_000, ttlAutopurge: true, updateAgeOnGet: true };

export function overviewsOf(store: Store): Sessions["overview"] {
  const kept = new LRUCache<string, Reading>(KEPT);
  const mutex = new NamedMutex();
  return (id, isEnough) =>
    mutex.during(id, async () => {
      const earlier = kept.get(id) ?? (isEnough && (await readBookmark(store, id)));
      kept.delete(id);
      let reading = await readOn(store, id, earlier);
      if (reading?.cut && !isEnough?.(overviewOf(reading))) reading = await readOn(store, id);
      if (!reading) return undefined;
      if (reading.cursor && (reading.cut || reading.chars >= LONG_CHARS))
        kept.set(id, reading, { size: reading.chars });
      return overviewOf(reading);
    });
}
