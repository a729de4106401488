// Finds each agent's transcripts and stores them under their own ids.
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, join, relative, win32 } from "node:path";
import { savedText } from "../../config/pasted.ts";
import { codeOf } from "../../core/errors.ts";
import { parseJson } from "../../core/json.ts";
import { checkSessionId } from "../../store/ids.ts";
import type { Store } from "../../store/types.ts";
import { writeSessionOnce } from "../destination.ts";
import { objectAt, positiveAt, wordAt } from "../fields.ts";
import type { ImportedSession } from "../types.ts";
import { type Journal, journalOf } from "./journal.ts";
import { hasUnknownRole } from "./messages.ts";
import { namesIn, readOptional, type Source } from "./source.ts";
import { parseTranscript } from "./transcript.ts";

const LARGEST_FILE_MB = 256;
const NEWEST_VERSION = 3;
const SIDE_FILE = /\.(trajectory|acp-stream|checkpoint\.[\w-]+)\.jsonl$/;
const ARCHIVE = /\.jsonl\.(reset|deleted)\./;

/** A row of `sessions.json`. */
interface Listed {
  key: string;
  id: string | undefined;
}

export async function importSessions(source: Source, store: Store): Promise<ImportedSession[]> {
  const sessions = new Map<string, ImportedSession>();
  for (const agentId of source.agentIds) {
    const folder = join(source.folder, "agents", agentId, "sessions");
    for (const [file, listed] of await transcriptsIn(source, folder)) {
      const found = await readOptional(source, file, () => readSession(source, file, listed));
      if (!found) continue;
      const id = sessions.has(found.id) ? `${agentId}:${basename(file, ".jsonl")}` : found.id;
      if (id !== found.id) source.warn(`Two sessions have the id ${found.id}, so one is now ${id}.`);
      const session = await storeSession(source, store, id, found.journal);
      if (session) sessions.set(id, { ...session, key: listed?.key });
      if (isHeld(`${file}.lock`)) source.warn(`OpenClaw seems to be at work in ${id}. Stop it before you go on there.`);
    }
  }
  return [...sessions.values()];
}

function readText(file: string): string {
  const stats = statSync(file);
  if (!stats.isFile()) throw new Error("it is not a file");
  if (stats.size > LARGEST_FILE_MB * 2 ** 20) throw new Error(`it is larger than ${LARGEST_FILE_MB} MB`);
  return savedText(readFileSync(file));
}

/** Sessions that OpenClaw has moved on from are no longer in its index, and are imported all the same. */
async function transcriptsIn(source: Source, folder: string): Promise<Map<string, Listed | undefined>> {
  const names = await namesIn(source, folder);
  const transcripts = names.filter((name) => name.endsWith(".jsonl") && !SIDE_FILE.test(name));
  const found = new Map<string, Listed | undefined>(transcripts.map((name) => [join(folder, name), undefined]));

  const index = await readOptional(source, join(folder, "sessions.json"), (file) => {
    const parsed = parseJson(readText(file));
    if (parsed === undefined) throw new Error("it is not valid JSON. Only the sessions' names are lost");
    return parsed;
  });
  for (const [key, row] of Object.entries(objectAt(index))) {
    const id = wordAt(row, "sessionId");
    // The path is that of the machine where OpenClaw ran. Windows' rules split at either kind of slash.
    const file = join(folder, win32.basename(wordAt(row, "sessionFile") ?? `${id}.jsonl`));
    if (found.has(file)) found.set(file, { key, id });
    else source.omit(`session ${key}`, `Its transcript is not in ${relative(source.folder, folder)}.`);
    if (wordAt(row, "modelOverride")) {
      source.omit(`session ${key}: its own model`, "Pass --model when you go on with it.");
    }
  }
  for (const name of names.filter((each) => ARCHIVE.test(each))) {
    source.omit(name, "It was reset or deleted. To import it, make its name end in .jsonl in a copy of the folder.");
  }
  return found;
}

function readSession(source: Source, file: string, listed?: Listed): { id: string; journal: Journal } {
  const transcript = parseTranscript(readText(file));
  const { header, abandoned, damagedLines } = transcript;
  if ((positiveAt(header, "version") ?? 1) > NEWEST_VERSION) {
    throw new Error(`its format, version ${header.version}, is newer than this Keelson knows`);
  }
  const id = listed?.id ?? wordAt(header, "id") ?? basename(file, ".jsonl");
  checkSessionId(id);
  if (damagedLines.length > 0) {
    const lines = damagedLines.slice(0, 10).join(", ") + (damagedLines.length > 10 ? " and more" : "");
    source.omit(`session ${id}: line ${lines}`, "Damaged or cut short. The rest was read.");
  }
  const strange = transcript.path.filter(hasUnknownRole).length;
  if (strange > 0) source.omit(`session ${id}: ${strange} of its messages`, "Their role is unknown.");
  if (abandoned > 0) source.omit(`session ${id}: ${abandoned} of its messages`, "They are on branches that were left.");
  return { id, journal: journalOf(transcript, source.secrets) };
}

async function storeSession(
  source: Source,
  store: Store,
  id: string,
  journal: Journal,
): Promise<ImportedSession | undefined> {
  const { cwd, createdAt, entries, messages, resumable } = journal;
  if (entries.length === 0) return void source.omit(`session ${id}`, "It holds no messages.");
  const outcome = await writeSessionOnce(store, id, { cwd, createdAt }, entries);
  if (outcome === "taken") {
    const why = "Keelson holds a different history under this id, and it was kept. Delete that one to import this.";
    return void source.omit(`session ${id}`, why);
  }
  const isNewJob = resumable && outcome === "imported";
  if (isNewJob && cwd && !existsSync(cwd)) source.warn(`${id} ran in ${cwd}, which is not here. Resume it with --cwd.`);
  return { id, outcome, messages, resumable };
}

/** Whether the process that a lock file names is alive. */
function isHeld(lockFile: string): boolean {
  try {
    const pid = positiveAt(parseJson(readText(lockFile)), "pid");
    return pid !== undefined && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
