// This machine, behind the system's own sandbox. The file tools run in Keelson, and keep to the same layout.
import { lstat, mkdir, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative, sep } from "node:path";
import { KeelsonError, messageOf } from "../../../core/errors.ts";
import { fingerprint } from "../../../core/hash.ts";
import { onDemand } from "../../../core/on-demand.ts";
import { isWithin } from "../../../core/paths.ts";
import type { Guards } from "../../../core/permissions.ts";
import type { Secrets } from "../../../core/secrets.ts";
import { type CommandHost, localEnvironment, runLocally } from "../environment/local.ts";
import type { CommandOptions, CommandResult, Environment } from "../environment/types.ts";
import { confine as confineOnLinux } from "./bubblewrap.ts";
import { GIT_CONTROL, watchUnguarded } from "./git.ts";
import { isHidden, type Layout, layoutOf, realPaths } from "./layout.ts";

const loadSeatbelt = onDemand(() => import("./seatbelt.ts"));

/** What programs print when they meet one of the walls. The system gives no other sign. */
const NO_WRITE = /read-only file ?system|EROFS|resource busy|EBUSY|operation not permitted|permission denied|EACCES/i;
const NO_NETWORK =
  /network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|name resolution|resolve host|connection refused|ECONNREFUSED|(failed to|n't|not) connect/i;

export async function sandboxedEnvironment(
  root: string,
  guards: Guards,
  { host, sessionId }: { host: CommandHost; sessionId: string },
): Promise<Environment> {
  const layout = await layoutOf(root, guards, host.secrets.paths);
  const local = localEnvironment(host);
  const hiddenHere = new Set(layout.hidden.filter((path) => isWithin(root, path)));
  return {
    ...local,
    isolated: true,
    run: (script, options) => runConfined(script, options, layout, host, sessionId),
    async stat(path) {
      const info = await local.stat(path);
      if (isHidden(layout, info.realPath)) throw new Error(`The sandbox hides ${path}, because it may hold secrets.`);
      const isGuarded =
        GIT_CONTROL.test(relative(root, info.realPath).replaceAll(sep, "/")) ||
        (await realPaths(layout.readOnly)).some((guarded) => isWithin(guarded, info.realPath));
      return isGuarded
        ? { ...info, readOnly: "is read-only in the sandbox, because it decides what runs outside" }
        : info;
    },
    async list(folder) {
      const entries = await local.list(folder);
      return hiddenHere.size > 0 ? entries.filter(({ name }) => !hiddenHere.has(join(folder, name))) : entries;
    },
  };
}

async function runConfined(
  script: string,
  options: CommandOptions,
  layout: Layout,
  host: CommandHost,
  sessionId: string,
): Promise<CommandResult> {
  if (process.platform !== "linux" && process.platform !== "darwin") {
    throw new Error("It needs Linux or macOS. On Windows, run Keelson in WSL 2.");
  }
  const confine = process.platform === "linux" ? confineOnLinux : (await loadSeatbelt()).confine;
  const restore = await watchUnguarded(layout.readOnly);
  const confined = await confine(script, layout, await temporaryFolder(layout.root, sessionId));
  const met = { write: false, network: false };
  function onOutput(text: string): Promise<void> {
    met.write ||= NO_WRITE.test(text);
    met.network ||= !layout.network && NO_NETWORK.test(text);
    return options.onOutput(text);
  }
  const { exitCode, note } = await runLocally(confined.script, { ...options, onOutput }, host, confined.launcher);
  const undone = await restore();
  const failed = exitCode !== 0 && !options.signal.aborted;
  // Outside the workspace, the host's temporary files and credentials are simply not there.
  const namesUnseen =
    failed && (layout.hidden.some((path) => script.includes(path)) || /(^|\s)\/tmp\/|~\/\./.test(script));
  const notes = [
    note,
    undone.length > 0 && `The sandbox undid the change to ${undone.join(", ")}.`,
    (met.write || namesUnseen) &&
      `This ran in a sandbox. It can write only in ${layout.writable.join(", ")} and its own $TMPDIR, never to git's hooks or config, and it cannot see credentials. Only the user can change that.`,
    met.network && "This ran in a sandbox with no network. Only the user can change that.",
  ];
  return { exitCode, note: notes.filter(Boolean).join(" ") || undefined };
}

/** One for each session, so that a command finds what the last one left, even after a resume. */
async function temporaryFolder(root: string, sessionId: string): Promise<string> {
  const parent = join(await realpath(tmpdir()), `keelson-sandbox-${process.getuid?.()}`);
  const folder = join(parent, fingerprint(`${root}\0${sessionId}`, 24));
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const stats = await lstat(parent);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.()) {
    throw new Error(`${parent} is not this user's own folder. Remove it, or set TMPDIR.`);
  }
  await mkdir(folder, { recursive: true });
  return folder;
}

/** Runs one command in the sandbox, and throws with the cure if that cannot be done. */
export async function checkSandbox(cwd: string, guards: Guards, secrets: Secrets): Promise<void> {
  const sessionId = crypto.randomUUID();
  let output = "";
  const onOutput = async (text: string): Promise<void> => {
    output += text;
  };
  try {
    const root = await realpath(cwd);
    const host = { secrets, trackProcess: async (): Promise<void> => {} };
    const environment = await sandboxedEnvironment(root, guards, { host, sessionId });
    const { exitCode } = await environment.run("true", { cwd: root, signal: AbortSignal.timeout(30_000), onOutput });
    await rm(await temporaryFolder(root, sessionId), { recursive: true });
    if (exitCode === 0) return;
    const cure =
      "On Linux it needs user namespaces: see the sysctls kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns, or a container's seccomp profile.";
    throw new Error(`${output.trim() || `Exit code ${exitCode}`}. ${cure}`);
  } catch (error) {
    const message = `The sandbox cannot start. ${messageOf(error)} Or do without --sandbox and tools.sandbox.`;
    throw new KeelsonError("config", message, { cause: error });
  }
}
