import { NO_USAGE } from "../core/usage.ts";
import type { Entry, SessionTotals } from "./entries.ts";
import { wordsIn } from "./search.ts";
import type { ListOptions, SessionSummary } from "./types.ts";

export type SessionStatus = Pick<SessionSummary, "status" | "reason">;

/** What a listing shows, less what the header holds. `running` is not yet told from `crashed`. */
export type Outline = SessionTotals & SessionStatus & { updatedAt: number };

export const NO_TOTALS: Readonly<SessionTotals> = { title: "", runs: 0, usage: NO_USAGE };

export function totalsOf(entry: Entry): SessionTotals | undefined {
  return "totals" in entry ? entry.totals : undefined;
}

export function statusAfter(entry: Entry): SessionStatus | undefined {
  if (entry.type === "run.start" || entry.type === "run.resume") return { status: "running" };
  if (entry.type !== "run.end") return undefined;
  const { status, reason } = entry.result;
  return reason === undefined ? { status } : { status, reason };
}

/** What `totalsFrom` asks of a journal, oldest first. */
export function totalsBackTo(latestFirst: Iterable<Entry>, isFarEnough: (entry: Entry) => boolean): Entry[] {
  const found: Entry[] = [];
  for (const entry of latestFirst) {
    if (totalsOf(entry) && found.push(entry) && isFarEnough(entry)) break;
  }
  return found.reverse();
}

/** Reads no further back than it must. After the newest entry, those without `totals` may be left out. */
export function outline(latestFirst: Iterable<Entry>, createdAt: number): Outline {
  let updatedAt: number | undefined;
  let totals: SessionTotals | undefined;
  let latest: SessionStatus | undefined;
  for (const entry of latestFirst) {
    if (entry.type !== "damaged") updatedAt ??= entry.at;
    totals ??= totalsOf(entry);
    latest = statusAfter(entry);
    if (latest || totals?.runs === 0) break;
  }
  const { title, runs, usage, tenant, parent, partlyPriced } = totals ?? NO_TOTALS;
  return {
    title,
    runs,
    usage,
    ...(tenant && { tenant }),
    ...(parent && { parent }),
    ...(partlyPriced && { partlyPriced }),
    updatedAt: updatedAt ?? createdAt,
    status: "idle",
    ...latest,
  };
}

/** A session with what a search looks in, in lower case. */
export interface Listed {
  summary: SessionSummary;
  searched: string;
}

export function listed(summary: SessionSummary, prompt = ""): Listed {
  return { summary, searched: `${`${summary.id} ${summary.title}`.toLowerCase()} ${prompt}` };
}

export function pageOf(sessions: Listed[], options: ListOptions = {}): SessionSummary[] {
  const { offset = 0, limit } = options;
  return sessions
    .filter(matcher(options))
    .map(({ summary }) => summary)
    .sort(newestFirst)
    .slice(offset, limit === undefined ? undefined : offset + limit);
}

export function matcher({ search, tenant, ids, paused, topLevel }: ListOptions): (session: Listed) => boolean {
  const words = wordsIn(search);
  const named = ids && new Set(ids);
  return ({ summary: { id, status, parent, tenant: owner = null }, searched }) =>
    (tenant === undefined || tenant === owner) &&
    (!named || named.has(id)) &&
    (!paused || status === "paused") &&
    (!topLevel || !parent) &&
    words.every((word) => searched.includes(word));
}

type Dated = Pick<SessionSummary, "id" | "updatedAt">;

export function newestFirst(a: Dated, b: Dated): number {
  return b.updatedAt - a.updatedAt || (a.id < b.id ? -1 : 1);
}
