// What the operating system says about its processes.
import { fs } from "../core/node.ts";

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** Grows with time, in a unit of the table's own. */
  started: number;
  /** Ended, but not yet collected by its parent. */
  isZombie: boolean;
}

export interface ProcessTable {
  /** Names this boot of this machine, since ids and start times mean nothing on another. */
  boot(): string;
  find(pid: number): ProcessRow | undefined;
  list(): ProcessRow[];
  /** Whether a process was started with this environment variable. Absent where the system does not tell. */
  hasVariable?(pid: number, name: string): boolean;
}

export function systemTable(): ProcessTable {
  if (process.platform === "win32") return windowsTable;
  return process.platform === "linux" && fs.existsSync("/proc/self/stat") ? procTable : psTable;
}

/** A process can end between being listed and being read. */
function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}

const readProc = (path: string): string => orEmpty(() => fs.readFileSync(`/proc/${path}`, "latin1"));

export const procTable: ProcessTable = {
  // Containers share the boot id, and each has ids of its own.
  boot: () => readProc("sys/kernel/random/boot_id").trim() + orEmpty(() => fs.readlinkSync("/proc/self/ns/pid")),
  find(pid) {
    const stat = readProc(`${pid}/stat`);
    if (stat === "") return undefined;
    // The fields follow the command's name, which may itself hold spaces and brackets.
    const [state = "", parent, group, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return {
      pid,
      parent: Number(parent),
      group: Number(group),
      started: Number(rest[16]),
      isZombie: /Z|X/.test(state),
    };
  },
  list: () => fs.readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && procTable.find(Number(name))) || []),
  hasVariable: (pid, name) => `\0${readProc(`${pid}/environ`)}`.includes(`\0${name}=`),
};

function outputLines(program: string, args: string[]): string[] {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const env = { PATH: process.env.PATH, SystemRoot: process.env.SystemRoot, LC_ALL: "C", TZ: "UTC" };
  const { stdout } = spawnSync(program, args, { encoding: "utf8", env, windowsHide: true, maxBuffer: Infinity });
  return (stdout ?? "").split("\n").flatMap((line) => line.trim() || []);
}

function askPs(selection: string[]): ProcessRow[] {
  const columns = ["pid=", "ppid=", "pgid=", "stat=", "lstart="].flatMap((column) => ["-o", column]);
  return outputLines("ps", [...selection, ...columns]).map((line) => {
    const [pid, parent, group, state = "", ...date] = line.split(/\s+/);
    const started = Date.parse(`${date.join(" ")} UTC`);
    return { pid: Number(pid), parent: Number(parent), group: Number(group), started, isZombie: state[0] === "Z" };
  });
}

export const psTable: ProcessTable = {
  boot: () => String(psTable.find(1)?.started),
  find: (pid) => askPs(["-p", String(pid)])[0],
  list: () => askPs(["-A"]),
};

function askWindows(filter: string): ProcessRow[] {
  const row = "'{0} {1} {2:yyyyMMddHHmmss.ff}' -f $_.ProcessId, $_.ParentProcessId, $_.CreationDate.ToUniversalTime()";
  const script = `Get-CimInstance Win32_Process -Filter '${filter}' | Where-Object CreationDate | % { ${row} }`;
  return outputLines("powershell.exe", ["-NoProfile", "-NonInteractive", "-Command", script]).map((line) => {
    const [pid = 0, parent = 0, started = 0] = line.split(" ").map(Number);
    return { pid, parent, group: 0, started, isZombie: false };
  });
}

/** Windows has no process groups, so only a living process and its descendants can be found. */
const windowsTable: ProcessTable = {
  boot: () => process.env.COMPUTERNAME ?? "",
  find: (pid) => askWindows(`ProcessId = ${pid}`)[0],
  list: () => askWindows("ProcessId > 4"),
};
