// Figures and calls as short text.
import { costOf, TIME_UNITS } from "../../src/core/figures.ts";
import { isObject } from "../../src/core/json.ts";
import { headOf } from "../../src/core/text.ts";
import { promptTokens, totalTokens, type Usage } from "../../src/core/usage.ts";

export { costOf, dollars, duration } from "../../src/core/figures.ts";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const SHARE = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2, roundingMode: "floor" });

export const short = (amount: number): string => SHORT.format(amount).replace("K", "k");
export const words = (name: string): string => name.replaceAll("_", " ");
export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const clockTime = (at: number): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function percent(share: number): string {
  if (share >= 1) return `${Math.floor(share * 100)}%`;
  return share > 0 && share < 0.001 ? "<0.1%" : SHARE.format(share);
}

export function count(amount: number, one?: string, many = `${one}s`): string {
  return one ? `${WHOLE.format(amount)} ${amount === 1 ? one : many}` : WHOLE.format(amount);
}

export function ago(at: number, now: number): string {
  const elapsed = (now - at) / 1000;
  const [unit, seconds] = TIME_UNITS.find(([, length]) => elapsed >= length) ?? TIME_UNITS[3];
  return unit === "s" ? "just now" : `${Math.floor(elapsed / seconds)} ${unit} ago`;
}

/** The cost, or the tokens where no price is known. */
export function spending(usage: Usage, isPartlyPriced = false): string {
  if (usage.costUsd === undefined) return `${short(totalTokens(usage))} tokens`;
  return costOf(usage.costUsd, isPartlyPriced);
}

export function cacheHitRate(usage: Usage): number {
  return usage.cacheRead / Math.max(1, promptTokens(usage));
}

export function oneLine(text: string, length = 200): string {
  const whole = text.trim();
  return headOf(whole, length).replace(/\s+/g, " ") + (whole.length > length ? "…" : "");
}

/** The argument that says most about a call. */
export function gistOf(args: unknown): string {
  const main = isObject(args) ? (args.command ?? args.path) : undefined;
  return typeof main === "string" ? oneLine(main) : oneLine(JSON.stringify(args) ?? "").replace(/^\{\}$/, "");
}
