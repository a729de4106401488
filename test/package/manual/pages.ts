// The manual's pages, and the fenced blocks in them.
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "../../..");
export const read = (path) => readFileSync(join(root, path), "utf8");

export const pages = [".", "docs", "packages/policy", "packages/policy/docs", "examples/support-desk"].flatMap(
  (folder) =>
    readdirSync(join(root, folder))
      .filter((name) => name.endsWith(".md"))
      .map((name) => join(folder, name)),
);

const FENCE_OR_HEADING = /^ *```(\w*)\n(.*?)^ *```|^#+ ([^\n]*)/gms;
const anchorOf = (title) =>
  title
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");

export const anchorsOf = (page) =>
  [...read(page).matchAll(FENCE_OR_HEADING)].flatMap(([, , , title]) => (title ? [anchorOf(title)] : []));

/** A block is named by its page and heading. The second of one language under that heading has " 2" added. */
function blocksOf(page) {
  const found = [];
  let place = page;
  for (const [, language, code, title] of read(page).matchAll(FENCE_OR_HEADING)) {
    if (title) {
      place = `${page}#${anchorOf(title)}`;
      continue;
    }
    const earlier = found.filter((block) => block.place === place && block.language === language).length;
    found.push({ name: earlier ? `${place} ${earlier + 1}` : place, place, page, language, code });
  }
  return found;
}

export const blocks = pages.flatMap(blocksOf);
