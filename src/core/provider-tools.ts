// What all protocols share of the tools that a provider runs itself, and of citations.
import type { JsonObject } from "./json.ts";
import type { ReasoningPart, Source, TextPart } from "./messages.ts";
import { clipMiddle, headOf } from "./text.ts";

const LONGEST_ACCOUNT = 4000;
const LONGEST_QUOTE = 1000;

/** `block` goes back whole to the model that made it. Any other model is told `readable`. */
export function providerToolPart(
  providerTool: string,
  verb: "was given" | "returned" | "ran",
  readable: unknown,
  block: JsonObject | undefined,
): ReasoningPart {
  const json = JSON.stringify(readable, (key, value) => (key.startsWith("encrypted_") ? undefined : value));
  const text = `[The provider's tool ${providerTool} ${verb}: ${clipMiddle(json ?? "", LONGEST_ACCOUNT)}]`;
  return { type: "reasoning", providerTool, text, opaque: block };
}

/** A citation that names neither an address nor a title is of no use to a reader. */
export function cite(part: TextPart, given: { url?: unknown; title?: unknown; quote?: unknown }): void {
  const fields = Object.entries({
    url: given.url,
    title: given.title,
    quote: typeof given.quote === "string" && headOf(given.quote, LONGEST_QUOTE),
  });
  const source: Source = Object.fromEntries(fields.filter(([, value]) => typeof value === "string" && value !== ""));
  if (!source.url && !source.title) return;
  part.sources ??= [];
  part.sources.push(source);
}
