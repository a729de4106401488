import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, it, onTestFinished } from "vitest";
import { procTable, psTable } from "../../src/tools/process-table.ts";
import { endProcessGroup, identifyProcess, newProcessTag } from "../../src/tools/processes.ts";
import { isAlive } from "./helpers.ts";

/** Starts a group whose script prints the id of a child. */
async function startGroup(script, env = {}) {
  const leader = spawn("/bin/sh", ["-c", script], { detached: true, env: { ...process.env, ...env } });
  const child = Number(String((await once(leader.stdout, "data"))[0]));
  onTestFinished(() => {
    leader.kill("SIGKILL");
    if (isAlive(child)) process.kill(child, "SIGKILL");
  });
  const letLeaderExit = () => once(leader.stdin.end() && leader, "exit");
  return { pid: leader.pid, child, letLeaderExit };
}

const WITH_CHILD = "sleep 100 & echo $!; read line";
const tables = process.platform === "linux" ? { proc: procTable, ps: psTable } : { ps: psTable };

describe.each(Object.entries(tables))("with the %s table", (_name, table) => {
  it("ends a group that ignores SIGTERM, and returns only when it is gone", async () => {
    const { pid, child } = await startGroup(`trap '' TERM; ${WITH_CHILD}`);
    await endProcessGroup(identifyProcess(pid, "", table), table);
    expect([pid, child].filter(isAlive)).toEqual([]);
  });

  it("ends the members of a group whose leader has exited", async () => {
    const { pid, child, letLeaderExit } = await startGroup(WITH_CHILD);
    const identity = identifyProcess(pid, "", table);
    await letLeaderExit();
    expect(identifyProcess(pid, "", table)).toBeUndefined();
    await endProcessGroup(identity, table);
    expect(isAlive(child)).toBe(false);
  });

  it("spares a process that has the id but another start time or boot", async () => {
    const { pid, child } = await startGroup(WITH_CHILD);
    const [boot, started] = identifyProcess(pid, "", table).started.split("|");
    for (const other of [`${boot}|${started - 1}|`, `${boot}|${Number(started) + 1}|`, `other|${started}|`, ""]) {
      await endProcessGroup({ pid, started: other }, table);
    }
    expect([pid, child].filter(isAlive)).toEqual([pid, child]);
  });
});

describe.runIf(process.platform === "linux")("with a tag", () => {
  it("finds a descendant that left the group and lost its parent", async () => {
    const tag = newProcessTag();
    const { pid, child, letLeaderExit } = await startGroup(`setsid sh -c 'echo $$; exec sleep 100' & read x`, {
      [tag]: "1",
    });
    const identity = identifyProcess(pid, tag);
    await letLeaderExit();
    await endProcessGroup(identity);
    expect(isAlive(child)).toBe(false);
  });

  it("spares a leaderless group with the same id that lacks the tag", async () => {
    const { pid, child, letLeaderExit } = await startGroup(WITH_CHILD);
    const identity = identifyProcess(pid, newProcessTag());
    await letLeaderExit();
    await endProcessGroup(identity);
    expect(isAlive(child)).toBe(true);
  });
});
