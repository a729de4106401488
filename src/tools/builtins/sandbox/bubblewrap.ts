// The sandbox on Linux.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { isWithin } from "../../../core/paths.ts";
import { SHELL, shellLauncher } from "../environment/command.ts";
import { isHidden, type Layout, realPaths } from "./layout.ts";
import type { Confined } from "./types.ts";

/** The options of one mount. The last is where it goes. */
type Mount = [option: string, ...paths: string[]];

const depthOf = (mount: Mount): number => mount.at(-1)?.split(sep).length ?? 0;

export async function confine(script: string, layout: Layout, temporary: string): Promise<Confined> {
  const words = [
    // A folder of the workspace may be on the PATH, and must not supply the sandbox itself.
    findProgram("bwrap", layout),
    // Root keeps its capabilities unless told otherwise, and could then undo the mounts.
    ...["--unshare-all", ...(layout.network ? ["--share-net"] : []), "--cap-drop", "ALL"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...["/proc/sys", "/proc/sysrq-trigger"].flatMap((path) => ["--ro-bind-try", path, path]),
    ...(await mountsOf(layout, temporary)).flat(),
    ...["--setenv", "TMPDIR", "/tmp", "--chdir", layout.root, "--", SHELL],
  ];
  return { script, launcher: shellLauncher(words) };
}

function findProgram(name: string, { writable }: Layout): string {
  const folders = (process.env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  const found = folders.map((folder) => join(folder, name)).filter((path) => existsSync(path));
  const program = found.find((path) => !writable.some((folder) => isWithin(folder, path)));
  if (program) return program;
  throw new Error(
    'bubblewrap is not installed. Install it, as with "apt install bubblewrap" or "dnf install bubblewrap".',
  );
}

async function mountsOf(layout: Layout, temporary: string): Promise<Mount[]> {
  const { writable } = layout;
  const isWritable = (path: string): boolean => writable.some((folder) => isWithin(folder, path));
  const shows = (path: string): boolean =>
    existsSync(path) && (isWritable(path) || !["/tmp", "/run", "/dev", "/proc"].some((top) => isWithin(top, path)));
  const isUnderHidden = (path: string): boolean => isHidden(layout, dirname(path));

  const readOnly = (await realPaths(layout.readOnly)).filter(
    (path) => isWritable(path) && shows(path) && !isHidden(layout, path),
  );
  const sockets = (await realPaths(socketPaths())).filter((path) => !isWritable(path));
  const hidden = [...layout.hidden, ...sockets].filter((path) => shows(path) && !isUnderHidden(path));
  // A mount point cannot be renamed or removed, so neither can a folder that leads to something guarded.
  const pinned = new Set<string>();
  for (const path of [...readOnly, ...hidden]) {
    for (let folder = dirname(path); isWritable(folder) && !writable.includes(folder); folder = dirname(folder)) {
      if (!readOnly.some((guarded) => isWithin(guarded, folder))) pinned.add(folder);
    }
  }

  const mounts: Mount[] = [
    ["--bind", temporary, "/tmp"],
    ["--tmpfs", "/run"],
    ...(await keptFromRun(layout)).map((path): Mount => ["--ro-bind-try", path, path]),
    ...[...writable, ...pinned].map((path): Mount => ["--bind-try", path, path]),
    ...readOnly.map((path): Mount => ["--ro-bind", path, path]),
    ...hidden.map(
      (path): Mount => (statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path]),
    ),
  ];
  return mounts.sort((a, b) => depthOf(a) - depthOf(b));
}

/** `/run` holds the sockets of services that act with more rights. It also holds the programs of NixOS, and DNS settings. */
async function keptFromRun({ network }: Layout): Promise<string[]> {
  const systems = existsSync("/run") ? readdirSync("/run").filter((name) => name.endsWith("-system")) : [];
  const resolver = network ? await realPaths(["/etc/resolv.conf"]) : [];
  return [...systems.map((name) => `/run/${name}`), ...resolver.filter((path) => isWithin("/run", path))];
}

/** A read-only disk does not stop a connection to a socket on it. */
function socketPaths(): string[] {
  const table = existsSync("/proc/net/unix") ? readFileSync("/proc/net/unix", "utf8") : "";
  return [...new Set(table.match(/(?<=\d )\/.*$/gm) ?? [])];
}
