import { createAccount, mergeAccount } from "@keelson/policy";
import type { SharedRecords } from "../../store/ledger/types.ts";
import { ACCOUNT_RULES } from "./account-rules.ts";
import { lineIn } from "./shared-line.ts";

/** Adds what each budget has spent in one store to its account in another. Under one `source`, nothing counts twice. */
export async function mergeBudgets(from: SharedRecords, to: SharedRecords, source: string): Promise<void> {
  for (const { id, value } of await from.list("budget")) {
    const other = lineIn(value, ACCOUNT_RULES.isState);
    if (!other) continue;
    await to.update(id, (stored) => {
      const line = lineIn(stored, ACCOUNT_RULES.isState) ?? { about: other.about, state: createAccount(), waiting: [] };
      return { ...line, state: mergeAccount(line.state, other.state, source) };
    });
  }
}
