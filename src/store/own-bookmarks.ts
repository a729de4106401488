import type { Store } from "./types.ts";

/** `{ ...store }` then leaves them out. A wrapper that encrypts its entries would have messages copied there as they are. */
export function withOwnBookmarks(store: Store): Store {
  return Object.defineProperty(store, "bookmarks", { enumerable: false });
}
