// A bookmark is a reading, cut to its tail and stored beside the journal. The session's writer moves it on as the
// journal grows, so that no process has to read a long journal for its first view.
import { createHash } from "node:crypto";
import { deserialize, serialize } from "node:v8";
import type { Store } from "../../store/types.ts";
import { type Reading, readOn } from "./reading.ts";
import { cutToTail } from "./tail.ts";

/** Raise it when `Reading` or what the projection makes of an entry changes. Older bookmarks are then passed over. */
const FORMAT = 1;
/** The routes' default page. */
const KEPT = 200;
const SEAL_BYTES = 32;

const sealOf = (body: Uint8Array): Buffer => createHash("sha256").update(`${FORMAT}`).update(body).digest();

export async function moveBookmark(store: Store, sessionId: string, keep = KEPT): Promise<void> {
  const reading = await readOn(store, sessionId, await readBookmark(store, sessionId));
  if (!reading?.cursor) return;
  cutToTail(reading, keep);
  // Not JSON: an item that may still change is in several lists, and must come back as one object.
  const body = serialize(reading);
  await store.bookmarks?.write(sessionId, Buffer.concat([sealOf(body), body]));
}

/** `undefined` also for one that is damaged, or that another release or runtime wrote in a form of its own. */
export async function readBookmark(store: Store, sessionId: string): Promise<Reading | undefined> {
  try {
    const bytes = await store.bookmarks?.read(sessionId);
    const body = bytes?.subarray(SEAL_BYTES);
    if (!bytes || !body || !sealOf(body).equals(bytes.subarray(0, SEAL_BYTES))) return undefined;
    return { ...(deserialize(body) as Reading), chars: body.length };
  } catch {
    return undefined;
  }
}
