// `keelson sessions copy`
import { existsSync, realpathSync } from "node:fs";
import { hostname } from "node:os";
import { messageOf } from "../core/errors.ts";
import { fingerprint } from "../core/hash.ts";
import { mergeBudgets } from "../loop/admission/merge-budgets.ts";
import { fileStore } from "../store/file/index.ts";
import { copyBill, copyNotes, copySession } from "../store/postgres/copy.ts";
import { usageError } from "./command.ts";
import { EXIT } from "./exit-codes.ts";
import type { PlaceFlags } from "./flags.ts";
import { print, printJson, say } from "./output.ts";
import { databaseUrlOf, stateDirOf, withStore } from "./store.ts";
import { count } from "./terminal/format.ts";

/** A session that cannot be copied is reported, and does not stop the others. */
export async function copyToDatabase(flags: PlaceFlags & { json?: boolean }, only?: string): Promise<number> {
  const database = databaseUrlOf({ database: flags.database });
  if (!database) throw usageError("Name the database to copy into: --database URL, or $KEELSON_DATABASE_URL.");
  const stateDir = stateDirOf(flags);
  const from = fileStore(stateDir);
  if (only !== undefined && !(await from.read(only))) throw usageError(`There is no session "${only}" in ${stateDir}.`);
  const ids = only === undefined ? (await from.list()).map(({ id }) => id) : [only];

  return withStore({ database }, async (to) => {
    const report = { copied: 0, unchanged: 0, notes: 0, failed: [] as { sessionId: string; message: string }[] };
    for (const sessionId of ids) {
      try {
        report[(await copySession({ stateDir, from, to }, sessionId)) > 0 ? "copied" : "unchanged"]++;
      } catch (error) {
        report.failed.push({ sessionId, message: messageOf(error) });
        say(`Did not copy ${JSON.stringify(sessionId)}. ${messageOf(error)}`);
      }
    }
    if (only === undefined && existsSync(stateDir)) {
      report.notes = await copyNotes({ stateDir, from, to });
      await copyBill({ stateDir, from, to });
      const source = fingerprint(`${hostname()} ${realpathSync(stateDir)}`, 16);
      if (from.ledger && to.ledger) await mergeBudgets(from.ledger.records, to.ledger.records, source);
    }
    const copied = `${count(report.copied, "session")} and ${count(report.notes, "note")}`;
    if (flags.json) printJson(report);
    else print(`Copied ${copied} from ${stateDir}. Already there: ${count(report.unchanged, "session")}.`);
    return report.failed.length > 0 ? EXIT.blocked : EXIT.completed;
  });
}
