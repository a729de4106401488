import type { KeelsonError } from "../../core/errors.ts";
import { suggest } from "../../core/nearest.ts";
import { deleteWithChildren } from "../../runner/sessions/children.ts";
import { itemAsOf, runAsOf } from "../../runner/sessions/projection/queries.ts";
import { timelineOf } from "../../runner/sessions/timeline.ts";
import { readWithFiles } from "../../store/attachments.ts";
import type { Entry, Header } from "../../store/entries.ts";
import type { Store } from "../../store/types.ts";
import { defineCommand, type FlagValues, usageError } from "../command.ts";
import { compactSession } from "../compact.ts";
import { EXIT } from "../exit-codes.ts";
import { AGENT_FLAGS, JSON_FLAG, PLACE_FLAGS } from "../flags.ts";
import { print, printJson, say, write } from "../output.ts";
import { interruptibly } from "../signals.ts";
import { withStore } from "../store.ts";
import { count, dateTime, oneLine, spending } from "../terminal/format.ts";
import { describeCompaction } from "../terminal/progress.ts";
import { storyOf } from "../terminal/story.ts";
import { table } from "../terminal/table.ts";

const FLAGS = {
  session: { value: "ID", short: "s", help: "Another way to give the ID" },
  search: { value: "TEXT", help: "list: only those with these words in their id or first prompt" },
  limit: { value: "N", help: "list: only the latest N" },
  model: { ...AGENT_FLAGS.model, help: "compact: the model that writes the summary" },
  ...JSON_FLAG,
  ...PLACE_FLAGS,
} as const;

type Flags = FlagValues<typeof FLAGS>;

/** One that can end otherwise than well resolves to its exit code. */
const ACTIONS: Record<string, (store: Store, flags: Flags, id: string) => Promise<unknown>> = {
  list,
  show,
  export: exportJournal,
  compact,
  delete: remove,
};

export default defineCommand({
  usage: ["[list]", "show | export | compact | delete ID", "copy [ID] --database URL"],
  about: `list      the sessions, latest first
show      each run's timeline: every attempt, decision, wait, tool call and compaction
export    the journal, as JSON Lines
compact   summarise the older turns now
delete    remove the journal, its saved tool output and the sessions of its child agents
copy      copy one session, or all of them and the memory notes, from the state folder into the database`,
  flags: FLAGS,
  maxWords: 2,
  async run(flags, [name = "list", id = flags.session]) {
    if (name === "copy") return (await import("../copy.ts")).copyToDatabase(flags, id);
    const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    if (!action) throw usageError(`Unknown action "${name}". ${suggest(name, [...Object.keys(ACTIONS), "copy"])}`);
    if (action !== list && id === undefined) throw usageError(`Name the session: keelson sessions ${name} ID.`);
    const code = await withStore(flags, (store) => action(store, flags, id ?? ""));
    return typeof code === "number" ? code : EXIT.completed;
  },
});

function noSuchSession(id: string): KeelsonError {
  return usageError(`There is no session "${id}". "keelson sessions list" shows them.`);
}

async function read(store: Store, id: string): Promise<{ header: Header; entries: Entry[] }> {
  const session = await store.read(id);
  if (!session) throw noSuchSession(id);
  return session;
}

async function list(store: Store, flags: Flags, search: string): Promise<void> {
  if (flags.limit && !/^\d{1,9}$/.test(flags.limit)) throw usageError("--limit must be a whole number, such as 20.");
  const limit = flags.limit ? Number(flags.limit) : undefined;
  const words = flags.search ?? (search || undefined);
  const sessions = await store.list({ limit, search: words });
  if (flags.json) return printJson({ sessions });
  if (sessions.length === 0 && words) return say("No session has those words in its id or its first prompt.");
  if (sessions.length === 0) return say('No sessions. Start one with: keelson run "a job"');
  const rows = sessions.map(({ id, status, reason, updatedAt, runs, usage, title }) => [
    oneLine(id, 400),
    oneLine(reason ? `${status} (${reason})` : status),
    dateTime(updatedAt),
    count(runs),
    spending({ ...usage, input: usage.input + usage.cacheRead, cacheRead: 0 }),
    oneLine(title, 60),
  ]);
  print(
    table(
      [["SESSION", "STATUS", "UPDATED", "RUNS", "SPENT", "TITLE"], ...rows],
      (await import("../terminal/width.ts")).widthOf,
    ),
  );
}

async function show(store: Store, flags: Flags, id: string): Promise<void> {
  const { header, entries } = await read(store, id);
  const timeline = timelineOf(entries);
  const last = timeline.runs.at(-1);
  if (last?.status === "open") {
    const [listed] = await store.list({ ids: [id] });
    const liveness = { isAtWork: listed?.status !== "crashed", now: Date.now() };
    Object.assign(last, runAsOf(last, liveness), { items: last.items.map((item) => itemAsOf(item, last, liveness)) });
  }
  if (flags.json) return printJson({ header, ...timeline });
  const seeded = timeline.seeded > 0 ? ` · ${count(timeline.seeded, "earlier message")}` : "";
  print(`Session ${header.id} · ${header.cwd} · ${count(timeline.runs.length, "run")}${seeded}`);
  for (const message of timeline.damaged) say(message);
  for (const [index, run] of timeline.runs.entries()) write("stdout", `\n${storyOf(run, index + 1)}\n`);
}

async function exportJournal(store: Store, flags: Flags, id: string): Promise<void> {
  const stored = await readWithFiles(store, id);
  if (!stored) throw noSuchSession(id);
  const { header, entries } = stored;
  for (const entry of entries) if (entry.type === "damaged") say(entry.message);
  const whole = entries.filter((entry) => entry.type !== "damaged");
  for (const value of flags.json ? [{ header, entries: whole }] : [header, ...whole]) printJson(value);
}

async function compact(store: Store, flags: Flags, id: string): Promise<number> {
  await read(store, id);
  const [{ withAgent }, { loadSettings }] = await Promise.all([import("../agent.ts"), import("../settings.ts")]);
  const settings = await loadSettings(flags);
  if (flags.model) settings.compaction.model = settings.model ?? null;
  const report = await withAgent(flags, settings, store, (runner) =>
    interruptibly((signal) => compactSession(runner, id, signal)),
  );
  if (!report) return EXIT.aborted;
  if (flags.json) printJson({ sessionId: id, ...report });
  else print(`${id}: ${describeCompaction(report)}`);
  return EXIT.completed;
}

async function remove(store: Store, flags: Flags, id: string): Promise<void> {
  if (!(await deleteWithChildren(store, id))) throw noSuchSession(id);
  if (flags.json) printJson({ sessionId: id, deleted: true });
  else print(`Deleted ${id}.`);
}
