// The texts of items, which are clipped for a page and whole for a search.
import { clipMiddle } from "../../../core/text.ts";
import type { ItemBody, Text } from "./items.ts";

const LONGEST_TEXT = 4000;

const wholeTexts = new WeakMap<object, string>();

export function setText(item: Text, whole: string): void {
  item.text = clipMiddle(whole, LONGEST_TEXT);
  if (item.text === whole) return;
  item.chars = whole.length;
  wholeTexts.set(item, whole);
}

export function wholeTextOf(item: ItemBody): string {
  return wholeTexts.get(item) ?? ("text" in item ? item.text : "");
}
