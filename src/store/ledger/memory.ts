import { dayOf, Tally } from "./tally.ts";
import type { Bill, BilledCall, Ledger, SharedRecords } from "./types.ts";

/** Older calls are kept only as their day's totals, so that memory does not grow with every call. */
const RECENT_CALLS = 1_000;

/** A ledger that lasts as long as the process. */
export function memoryLedger(): Ledger {
  return { bill: memoryBill(), records: memoryRecords() };
}

function memoryBill(): Bill {
  const open = new Map<string, BilledCall>();
  const recent: BilledCall[] = [];
  const older = new Tally();
  return {
    begin: (call) => void open.set(call.id, call),
    settle(call, usage) {
      open.delete(call.id);
      if (recent.push(Object.assign({}, call, { usage })) < 2 * RECENT_CALLS) return;
      for (const old of recent.splice(0, RECENT_CALLS)) older.addCall(old);
    },
    flush: () => undefined,
    async spending(query) {
      const tally = new Tally();
      tally.addRows(older.rows().filter(({ day }) => day >= dayOf(query.since)));
      for (const call of [...recent, ...open.values()]) if (call.at >= query.since) tally.addCall(call);
      return tally.rows(query);
    },
    unsettled: async (ref) => [...open.values()].find((call) => call.ref === ref),
  };
}

function memoryRecords(): SharedRecords {
  const texts = new Map<string, string>();
  const read = (id: string): unknown => JSON.parse(texts.get(id) ?? "null");
  return {
    read: async (id) => read(id),
    update: async (id, change) => void texts.set(id, JSON.stringify(change(read(id)))),
    list: async (prefix) => [...texts.keys()].flatMap((id) => (id.startsWith(prefix) ? { id, value: read(id) } : [])),
    holder: async () => "self",
    gone: async () => [],
  };
}
