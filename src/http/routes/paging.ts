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

/** Without an offset, the last page. */
export function pageOf<Item>(all: readonly Item[], { offset: from, limit: asked = 200 }: Paging): [Item[], Page] {
  const limit = Math.min(asked, LONGEST_PAGE);
  const offset = from ?? Math.max(0, all.length - limit);
  return [all.slice(offset, offset + limit), { offset, total: all.length }];
}
