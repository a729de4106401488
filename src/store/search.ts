// What a search of the sessions looks in, and for. Every store finds the same.
import { textOf } from "../core/messages.ts";
import { headOf } from "../core/text.ts";
import type { Entry } from "./entries.ts";

const SEARCHED_CHARS = 20_000;
const MOST_WORDS = 16;

/** Each must be found, in any order and whatever its case. */
export function wordsIn(search = ""): string[] {
  return search.toLowerCase().split(/\s+/).filter(Boolean).slice(0, MOST_WORDS);
}

/** What is searched of the first user's message among `entries`, in lower case. */
export function searchedPrompt(entries: Iterable<Entry>): string | undefined {
  for (const entry of entries) {
    if (entry.type !== "message" || entry.message.role !== "user" || entry.message.note) continue;
    return headOf(textOf(entry.message.content), SEARCHED_CHARS).toLowerCase();
  }
  return undefined;
}
