import * as is from "../../config/shape.ts";
import type { Page } from "./view-types.ts";

const LONGEST_PAGE = 1000;

export type Paging = { offset?: number; limit?: number };

export const PAGING = { offset: is.integer(0), limit: is.about(`At most ${LONGEST_PAGE}.`, is.integer(0)) };

/** A page of a list in the store, and the offset of the next if there is one. */
export async function listPage<Item>(
  { offset = 0, limit: asked = 100 }: Paging,
  list: (page: Required<Paging>) => Promise<Item[]>,
): Promise<[Item[], number | undefined]> {
  const limit = Math.min(asked, LONGEST_PAGE);
  const found = await list({ offset, limit: limit + 1 });
  return [found.slice(0, limit), found.length > limit ? offset + limit : undefined];
}

/** Without an offset, the last page. `held` is the end of a list, after the `skipped` that were not read. */
export function pageOf<Item>(held: readonly Item[], paging: Paging, skipped = 0): [Item[], Page] {
  const limit = Math.min(paging.limit ?? 200, LONGEST_PAGE);
  const total = skipped + held.length;
  const offset = paging.offset ?? Math.max(0, total - limit);
  return [held.slice(offset - skipped, offset - skipped + limit), { offset, total }];
}

export function holdsPage(held: readonly unknown[], paging: Paging, skipped: number): boolean {
  return pageOf(held, paging, skipped)[1].offset >= skipped;
}
