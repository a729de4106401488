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

/** One day's file, added up as far as it has been read. */
class Day {
  readonly settled = new Tally();
  readonly open = new Map<string, BilledCall>();
  offset = 0;

  constructor(
    readonly inode: number,
    private readonly since: number,
  ) {}

  async readOn(path: string): Promise<void> {
    let rest = Buffer.alloc(0);
    for await (const chunk of createReadStream(path, { start: this.offset })) {
      const bytes = Buffer.concat([rest, chunk]);
      const end = bytes.lastIndexOf(NEWLINE) + 1;
      for (const line of bytes.toString("utf8", 0, end).split("\n")) if (line) this.#take(parseJson(line.trim()));
      this.offset += end;
      rest = bytes.subarray(end);
    }
  }

  #take(line: unknown): void {
    if (isBilledCall(line)) {
      if (line.at >= this.since) this.open.set(line.id, line);
    } else if (isSettlement(line)) {
      const call = this.open.get(line.id);
      if (call) this.settled.addCall(Object.assign(call, { usage: line.usage }));
      this.open.delete(line.id);
    }
  }
}

/** Reads each line once, but for those of a day that a query begins in the middle of. */
export class BillReader {
  readonly #days = new Map<string, Day>();
  readonly #mutex = new NamedMutex();

  constructor(private readonly folder: string) {}

  async spending(query: BillQuery): Promise<Spending[]> {
    const tally = new Tally();
    for (const name of this.#daysFrom(query.since)) {
      const day = await this.#read(name, query.since);
      tally.addRows(day.settled.rows(query));
      for (const call of day.open.values()) tally.addCall(call);
    }
    return tally.rows(query);
  }

  async unsettled(ref: string, since: number): Promise<BilledCall | undefined> {
    for (const name of this.#daysFrom(since - CLOCK_SKEW_MS)) {
      for (const call of (await this.#read(name, 0)).open.values()) if (call.ref === ref) return call;
    }
    return undefined;
  }

  #daysFrom(since: number): string[] {
    const files = unlessMissing(() => readdirSync(this.folder)) ?? [];
    return files.flatMap((file) => DAY_FILE.exec(file)?.[1] ?? []).filter((day) => day >= dayOf(since));
  }

  #read(name: string, since: number): Promise<Day> {
    return this.#mutex.during(name, async () => {
      const path = join(this.folder, `${name}.jsonl`);
      const { ino, size } = statSync(path);
      const isWhole = since <= Date.parse(name);
      const known = isWhole ? this.#days.get(name) : undefined;
      const day = known?.inode === ino && known.offset <= size ? known : new Day(ino, isWhole ? 0 : since);
      if (isWhole) this.#days.set(name, day);
      if (day.offset < size) await day.readOn(path);
      return day;
    });
  }
}
