import { announcesAction } from "./announcement.ts";
import { CALL_MARKUP, type CallMarkup } from "./call-markup.ts";
import { isQuoted, MOST_LOOKS } from "./quoting.ts";

export interface LeakInput {
  /** The text of a reply that made no call. */
  text: string;
  /** The names of the tools on offer. */
  tools: readonly string[];
  /** What the user asked. */
  prompt?: string;
  /** The answer must be JSON, so bare JSON is no sign of a call. */
  structured?: boolean;
}

/** How far into a call its tool's name may stand. */
const NAME_WITHIN = 400;
const NAME_FIELD = /"(?:name|tool|tool_name|function)"\s?:\s?"([\w.-]+)"/;
const ENDS_AS_CALL = /[>}\])]$/;
/** Markup that is not `plain` holds one of these, so most prose needs no further look. */
const IN_EVERY_TAG = /[<[{=]/;
const INTRODUCES_EXAMPLE =
  /\b(?:example|e\.g\.|looks? like|like (?:this|so)|such as|would (?:be|write|send|look)|syntax|format is)\b[^.\n]{0,60}$/i;
const ABOUT_CALLS = /\b(?:(?:tool|function)[ _-]?calls?|a call (?:to|of)|the call)\b/i;
const WANTS_TO_SEE =
  /\b(?:example|looks? like|syntax|markup|verbatim|as (?:json|xml|text)|(?:do not|don't|without) (?:call|run|send|execut))/i;
/** A code block that ends the reply. */
const LAST_BLOCK = /^([^`]{0,400})```(json|xml|tool_code|tool_call)?\n((?:(?!```)[\s\S])*)```$/;

/** The families in whose markup the text holds a call that was meant to be made, if it does. */
export function findLeakedCall(input: LeakInput): string | undefined {
  const { tools, prompt = "", structured } = input;
  if (tools.length === 0) return undefined;
  const text = unfenced(input.text.trim());
  const endsAsCall = ENDS_AS_CALL.test(text.slice(-1));
  if (!endsAsCall && !IN_EVERY_TAG.test(text)) return undefined;
  const leaked = CALL_MARKUP.find(
    (markup) =>
      (!markup.plain || (endsAsCall && !structured)) &&
      holdsCall(text, markup, tools) &&
      prompt.search(markup.opens) < 0,
  );
  return leaked && !(ABOUT_CALLS.test(prompt) && WANTS_TO_SEE.test(prompt)) ? leaked.families : undefined;
}

/** Some models put their calls in a code block. With nothing said about it but that it will be made, it is no quotation. */
function unfenced(text: string): string {
  const [, lead = "", language, body] = (text.length < 100_000 && LAST_BLOCK.exec(text)) || [];
  if (body === undefined) return text;
  const isCall = lead.trim() === "" || language?.startsWith("tool_") || announcesAction(lead);
  return isCall ? `${lead}${body.trimEnd()}` : text;
}

function holdsCall(text: string, { opens, plain }: CallMarkup, tools: readonly string[]): boolean {
  let looks = 0;
  for (const { index, 0: opening } of text.matchAll(opens)) {
    if (++looks > MOST_LOOKS) break;
    const before = text.slice(0, index);
    const lead = before.trimEnd().slice(-200);
    const lastWords = lead.split("\n").findLast((line) => /^\s*[^\s<[{]/.test(line)) ?? "";
    if (INTRODUCES_EXAMPLE.test(lastWords) || isQuoted(before)) continue;

    const call = text.slice(index, index + NAME_WITHIN);
    // In ordinary text, a tool's name may be just a word of some value.
    const naming = plain ? `${opening} ${NAME_FIELD.exec(call)?.[1] ?? ""}` : call;
    const isOffered = naming.split(/[^\w-]+/).some((word) => tools.includes(word));
    const standsApart = lead === "" || /[\n.!:>。：] ?$/.test(before.slice(-2));
    const isMeant = lead === "" || announcesAction(lead);
    if (plain ? isOffered && standsApart : isMeant || (isOffered && (standsApart || text.endsWith(">")))) return true;
  }
  return false;
}
