// A file for each day, to which every process appends: a line when a call begins, and another when it is settled.
import { fs, join } from "../../core/node.ts";
import { onDemand } from "../../core/on-demand.ts";
import { DAY_MS, dayOf } from "../ledger/tally.ts";
import type { Bill } from "../ledger/types.ts";
import type { BillReader } from "./bill-reader.ts";
import { onDisk, openPrivate, writeAll } from "./disk.ts";

/** While the disk takes nothing. Past this, the oldest lines are given up. */
const MOST_UNWRITTEN = 100_000;

const loadReader = onDemand(() => import("./bill-reader.ts"));

/** Nothing is flushed, so the bill outlives a killed process, and a power cut may take its last seconds. */
export function fileBill(folder: string): Bill & { close(): void } {
  const unwritten: { day: number; text: string }[] = [];
  let file: { day: number; fd: number } | undefined;
  let reader: BillReader | undefined;

  function closeFile(): void {
    if (file) fs.closeSync(file.fd);
    file = undefined;
  }

  function flush(): undefined {
    let written = 0;
    try {
      for (const { day, text } of unwritten) {
        if (file?.day !== day) closeFile();
        file ??= { day, fd: openPrivate(join(folder, `${dayOf(day * DAY_MS)}.jsonl`), "a") };
        writeAll(file.fd, text);
        written += 1;
      }
    } catch {
      written = Math.max(written, unwritten.length - MOST_UNWRITTEN);
    }
    unwritten.splice(0, written);
  }

  function append(at: number, line: object): undefined {
    // The line end comes first too, so that a torn line cannot spoil this one.
    unwritten.push({ day: Math.floor(at / DAY_MS), text: `\n${JSON.stringify(line)}\n` });
    flush();
  }

  function reading<Value>(work: (reader: BillReader) => Promise<Value>): Promise<Value> {
    flush();
    return onDisk(`read ${folder}`, async () => {
      const { BillReader } = await loadReader();
      reader ??= new BillReader(folder);
      return work(reader);
    });
  }

  return {
    begin: (call) => append(call.at, call),
    settle: ({ id, at }, usage) => append(at, { id, usage }),
    flush,
    spending: (query) => reading((reader) => reader.spending(query)),
    unsettled: (ref, since) => reading((reader) => reader.unsettled(ref, since)),
    close() {
      flush();
      closeFile();
    },
  };
}
