import { createReadStream, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseJson } from "../../core/json.ts";
import type { Spending } from "../../core/spending.ts";
import { isBilledCall, isSettlement } from "../ledger/shapes.ts";
import { dayOf, Tally } from "../ledger/tally.ts";
import type { BilledCall, BillQuery } from "../ledger/types.ts";
import { NamedMutex } from "../mutex.ts";
import { unlessMissing } from "./disk.ts";

const DAY_FILE = /^(\d{4}-\d\d-\d\d)\.jsonl$/;
const NEWLINE = 0x0a;
/** How far the clock of a journal may be ahead of the bill's. */
const CLOCK_SKEW_MS = 3_600_000;

/** One day's file, as far as it has been read. */
class DayFile {
  readonly open = new Map<string, BilledCall>();
  offset = 0;

  constructor(private readonly since: number) {}

  /** Gives the calls that have been settled since, some at a time. */
  async *readOn(path: string): AsyncGenerator<BilledCall[]> {
    let rest = Buffer.alloc(0);
    for await (const chunk of createReadStream(path, { start: this.offset })) {
      const bytes = Buffer.concat([rest, chunk]);
      const end = bytes.lastIndexOf(NEWLINE) + 1;
      const lines = bytes.toString("utf8", 0, end).split("\n");
      this.offset += end;
      rest = bytes.subarray(end);
      yield lines.flatMap((line) => (line && this.#take(parseJson(line.trim()))) || []);
    }
  }

  #take(line: unknown): BilledCall | undefined {
    if (isBilledCall(line)) {
      if (line.at >= this.since) this.open.set(line.id, line);
      return undefined;
    }
    if (!isSettlement(line)) return undefined;
    const call = this.open.get(line.id);
    this.open.delete(line.id);
    return call && Object.assign(call, { usage: line.usage });
  }
}

interface Day {
  inode: number;
  file: DayFile;
  settled: Tally;
}

/** Every call on the bill, some at a time. */
export async function* callsIn(folder: string): AsyncGenerator<{ calls: BilledCall[]; areSettled: boolean }> {
  for (const name of daysIn(folder, 0)) {
    const file = new DayFile(0);
    for await (const calls of file.readOn(join(folder, `${name}.jsonl`))) yield { calls, areSettled: true };
    yield { calls: [...file.open.values()], areSettled: false };
  }
}

function daysIn(folder: string, since: number): string[] {
  const files = unlessMissing(() => readdirSync(folder)) ?? [];
  return files.flatMap((file) => DAY_FILE.exec(file)?.[1] ?? []).filter((day) => day >= dayOf(since));
}

/** Reads each line once, but for those of a day that a query begins in the middle of. */
export class BillReader {
  readonly #days = new Map<string, Day>();
  readonly #mutex = new NamedMutex();

  constructor(private readonly folder: string) {}

  async spending(query: BillQuery): Promise<Spending[]> {
    const tally = new Tally();
    for (const name of daysIn(this.folder, query.since)) {
      const day = await this.#read(name, query.since);
      tally.addRows(day.settled.rows(query));
      for (const call of day.file.open.values()) tally.addCall(call);
    }
    return tally.rows(query);
  }

  async unsettled(ref: string, since: number): Promise<BilledCall | undefined> {
    for (const name of daysIn(this.folder, since - CLOCK_SKEW_MS)) {
      for (const call of (await this.#read(name, 0)).file.open.values()) if (call.ref === ref) return call;
    }
    return undefined;
  }

  #read(name: string, since: number): Promise<Day> {
    return this.#mutex.during(name, async () => {
      const path = join(this.folder, `${name}.jsonl`);
      const { ino, size } = statSync(path);
      const isWhole = since <= Date.parse(name);
      const known = isWhole ? this.#days.get(name) : undefined;
      const day =
        known?.inode === ino && known.file.offset <= size
          ? known
          : { inode: ino, file: new DayFile(isWhole ? 0 : since), settled: new Tally() };
      if (isWhole) this.#days.set(name, day);
      if (day.file.offset === size) return day;
      for await (const calls of day.file.readOn(path)) for (const call of calls) day.settled.addCall(call);
      return day;
    });
  }
}
