// Figures and calls as short text. No `Intl` here: loading it takes longer than a whole step.
import { costOf } from "../../core/figures.ts";
import { isObject } from "../../core/json.ts";
import { headOf } from "../../core/text.ts";
import { totalTokens, type Usage } from "../../core/usage.ts";
import { redact } from "../output.ts";
import { stripControls } from "./controls.ts";

export { costOf, dollars, duration } from "../../core/figures.ts";

export function count(amount: number, noun?: string): string {
  const digits = String(Math.round(amount)).replace(/\B(?=(\d{3})+$)/g, ",");
  return noun ? `${digits} ${noun}${amount === 1 ? "" : "s"}` : digits;
}

/** Tokens, and the cost where a price is known. */
export function spending(usage: Usage, isPartlyPriced = false): string {
  const cached = usage.cacheRead > 0 ? ` (${count(usage.cacheRead)} cached)` : "";
  const paid = usage.costUsd === undefined ? "" : ` · ${costOf(usage.costUsd, isPartlyPriced)}`;
  return `${count(totalTokens(usage), "token")}${cached}${paid}`;
}

/** Local time, to the second. */
export function dateTime(at: number): string {
  const local = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? "unknown" : local.toISOString().slice(0, 19).replace("T", " ");
}

/** Safe text on one line. Secrets go first, so that the cut cannot leave half of one. */
export function oneLine(text: string, length = 200): string {
  const flat = stripControls(headOf(redact(text), length * 8)).replace(/\s+/g, " ");
  return flat.trim().length > length ? `${headOf(flat.trim(), length - 1)}…` : flat.trim();
}

/** A tool's name with the argument that says most about the call. */
export function callSummary(tool: string, args: unknown, length = 100): string {
  const main = isObject(args) ? (args.command ?? args.pattern ?? args.path) : undefined;
  return oneLine(`${tool} ${typeof main === "string" ? main : (JSON.stringify(args) ?? "")}`, length);
}

/** `word` as it must be typed in a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
