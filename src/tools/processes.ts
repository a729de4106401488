import { sleep, systemClock } from "../core/clock.ts";
import { KeelsonError } from "../core/errors.ts";
import type { ProcessIdentity } from "../store/entries.ts";
import { type ProcessRow, type ProcessTable, systemTable } from "./process-table.ts";

/** Between SIGTERM and SIGKILL: enough for a program to remove its lock files. */
const GRACE_MS = 250;
const GIVE_UP_MS = 10_000;
const POLL_MS = 15;

/** The first process of a command. `tag` names an environment variable that its descendants inherit. */
interface Leader {
  pid: number;
  started: number;
  tag: string;
}

/** Set in a command's environment, it gives away even a descendant that has left the group and lost its parent. */
export function newProcessTag(): string {
  return `KEELSON_COMMAND_${crypto.randomUUID().replaceAll("-", "")}`;
}

/** `undefined` when there is no such process. */
export function identifyProcess(pid: number, tag = "", table = systemTable()): ProcessIdentity | undefined {
  const row = table.find(pid);
  return row && { pid, started: [table.boot(), row.started, tag].join("|") };
}

/** Ends a command and all that it started, and waits until they are gone. Leaves alone a stranger with the same id. */
export async function endProcessGroup(identity: ProcessIdentity, table = systemTable()): Promise<void> {
  const { pid } = identity;
  const [boot, started, tag = ""] = identity.started.split("|");
  if (!Number.isInteger(pid) || pid <= 1 || pid === process.pid || boot !== table.boot()) return;

  const leader = { pid, started: Number(started), tag };
  const begun = performance.now();
  let living = survivors(leader, [], table);
  signal(leader, living, "SIGTERM");
  while (living.length > 0) {
    await sleep(systemClock, POLL_MS);
    living = survivors(leader, living, table);
    const waited = performance.now() - begun;
    if (waited > GRACE_MS) signal(leader, living, "SIGKILL");
    if (waited > GIVE_UP_MS && living.length > 0) {
      const pids = living.map((row) => row.pid).join(", ");
      throw new KeelsonError("usage", `A command is still running and cannot be ended. End process ${pids} yourself.`);
    }
  }
}

/** The command's living processes. `known` keeps hold of those that have since lost their parent. */
function survivors(leader: Leader, known: ProcessRow[], table: ProcessTable): ProcessRow[] {
  const rows = table.list().filter((row) => row.started >= leader.started && row.pid !== process.pid);
  const canTag = leader.tag !== "" && table.hasVariable !== undefined;
  const isOurs = (row: ProcessRow): boolean =>
    [leader, ...known].some(({ pid, started }) => pid === row.pid && started === row.started) ||
    (canTag && table.hasVariable?.(row.pid, leader.tag) === true);
  const found = new Set(rows.filter(isOurs));

  // An id is not given out again while its group lives, so one process of ours vouches for the whole group.
  // With the leader gone and no tag to go by, the group is ours unless a stranger now has the leader's id.
  const group = rows.filter((row) => row.group === leader.pid);
  const vouched = group.some((row) => found.has(row));
  if (vouched || (!canTag && table.find(leader.pid) === undefined)) for (const row of group) found.add(row);

  for (const parent of found) {
    for (const row of rows) if (row.parent === parent.pid && row.started >= parent.started) found.add(row);
  }
  return [...found].filter((row) => !row.isZombie);
}

function signal(leader: Leader, rows: ProcessRow[], name: NodeJS.Signals): void {
  // The group goes first and as one, or its shell could see a child die and start the next command.
  const group = rows.some((row) => row.group === leader.pid) ? [-leader.pid] : [];
  const strays = rows.filter((row) => row.group !== leader.pid).map((row) => row.pid);
  for (const target of [...group, ...strays]) {
    try {
      process.kill(target, name);
    } catch {
      // Already gone, or not ours to signal; the next look at the table tells which.
    }
  }
}
