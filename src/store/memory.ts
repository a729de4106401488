import { onDemand } from "../core/on-demand.ts";
import { encodeEntry, newHeader } from "./codec.ts";
import type { Entry, Header } from "./entries.ts";
import { journalClosed, sessionInUse } from "./errors.ts";
import { checkOutputName, checkScope, checkSessionId } from "./ids.ts";
import type { RunInbox } from "./inbox.ts";
import { memoryLedger } from "./ledger/memory.ts";
import { NamedMutex } from "./mutex.ts";
import { fitNotes } from "./notes.ts";
import { searchedPrompt } from "./search.ts";
import { type Listed, listed, outline, pageOf, totalsBackTo } from "./summary.ts";
import type { HealthRecord, HealthStore, Journal, NoteStore, SavedOutputs, Store } from "./types.ts";

const loadInbox = onDemand(() => import("./local/inbox.ts"));

interface Session {
  header: Header;
  /** Kept as text, so that what is read back is a copy, exactly as from a file. */
  lines: string[];
  lastCheckpoint: number;
  /** Tells it from a deleted session of the same id. */
  serial: number;
  prompt?: string;
  outputs: Map<string, Buffer[]>;
}

const parse = (line: string): Entry => JSON.parse(line);

/** A store that lasts as long as the process. */
export function memoryStore(): Store {
  const sessions = new Map<string, Session>();
  const journals = new Set<Journal>();
  const mutex = new NamedMutex();
  let opened = 0;
  let inbox: RunInbox | undefined;

  function journalOf(session: Session): Journal {
    const { id } = session.header;
    let entries = session.lines.slice(session.lastCheckpoint).map(parse);
    const journal: Journal = {
      header: session.header,
      outputs: memoryOutputs(session.outputs),
      takeEntries() {
        const taken = entries;
        entries = [];
        return taken;
      },
      assertHeld() {
        if (!journals.has(journal)) throw journalClosed(id);
      },
      async append(added) {
        journal.assertHeld();
        for (const [index, line] of added.map(encodeEntry).entries()) {
          if (added[index]?.type === "checkpoint") session.lastCheckpoint = session.lines.length;
          session.lines.push(line);
          sessions.set(id, session);
        }
        session.prompt ??= searchedPrompt(added);
      },
      async close() {
        if (journals.delete(journal)) mutex.release(id);
      },
    };
    journals.add(journal);
    return journal;
  }

  function summaryOf({ header: { id, createdAt }, lines, prompt }: Session): Listed {
    const summary = { id, createdAt, ...outline(newestFirst(lines), createdAt) };
    if (summary.status === "running" && !mutex.isTaken(id)) summary.status = "crashed";
    return listed(summary, prompt);
  }

  return {
    async open(id, options) {
      checkSessionId(id);
      await mutex.take(id, options);
      const session = sessions.get(id) ?? {
        header: newHeader(id, options.cwd, options.createdAt),
        lines: [],
        lastCheckpoint: 0,
        serial: opened++,
        outputs: new Map(),
      };
      if (options.cwd !== undefined) session.header = { ...session.header, cwd: options.cwd };
      return journalOf(session);
    },
    async read(id, { live, totalsFrom, after } = {}) {
      checkSessionId(id);
      const session = sessions.get(id);
      if (!session) return undefined;
      if (totalsFrom) {
        const marks = session.lines.filter((line) => line.includes('"totals"'));
        return { header: { ...session.header }, entries: totalsBackTo(newestFirst(marks), totalsFrom) };
      }
      const [serial, length] = after ? after.split(" ").map(Number) : [];
      const continues = serial === session.serial;
      const stored = session.lines.slice(continues ? length : live ? session.lastCheckpoint : 0).map(parse);
      const entries = live ? stored : stored.filter((entry) => entry.type !== "checkpoint");
      const cursor = { at: `${session.serial} ${session.lines.length}`, continues };
      return { header: { ...session.header }, entries, ...(after !== undefined && { cursor }) };
    },
    outputs: async (id) => memoryOutputs(sessions.get(id)?.outputs ?? new Map()),
    list: async (options) => pageOf([...sessions.values()].map(summaryOf), options),
    async delete(id) {
      checkSessionId(id);
      if (mutex.isTaken(id)) throw sessionInUse(id);
      return sessions.delete(id);
    },
    health: memoryHealth(),
    notes: memoryNotes(),
    ledger: memoryLedger(),
    async inbox() {
      const { memoryInbox } = await loadInbox();
      inbox ??= memoryInbox();
      return inbox;
    },
    signals: async (id) => (await inbox)?.signals(id) ?? [],
    async close() {
      await Promise.all([...journals].map((journal) => journal.close()));
    },
  };
}

function* newestFirst(lines: string[]): Generator<Entry> {
  for (let index = lines.length - 1; index >= 0; index--) yield parse(lines[index] as string);
}

function memoryOutputs(saved: Map<string, Buffer[]>): SavedOutputs {
  return {
    async create(name) {
      checkOutputName(name);
      const path = `output://${name}`;
      const chunks: Buffer[] = [];
      saved.set(path, chunks);
      return { path, write: async (bytes) => void chunks.push(Buffer.from(bytes)), close: async () => {} };
    },
    async open(path) {
      const chunks = saved.get(path);
      if (!chunks) return undefined;
      const whole = Buffer.concat(chunks);
      return { size: whole.length, read: async (at, length) => whole.subarray(at, at + length), close: async () => {} };
    },
  };
}

function memoryHealth(): HealthStore {
  let records = new Map<string, HealthRecord>();
  return {
    read: async () => records,
    async update(id, change) {
      const record = change(records.get(id));
      // A map that was handed out never changes.
      records = new Map(records);
      if (record) records.set(id, record);
      else records.delete(id);
    },
  };
}

function memoryNotes(): NoteStore {
  const scopes = new Map<string, string[]>();
  return {
    async read(scope, maxChars) {
      checkScope(scope);
      return fitNotes(scopes.get(scope) ?? [], maxChars);
    },
    async append(scope, text) {
      checkScope(scope);
      scopes.set(scope, [text, ...(scopes.get(scope) ?? [])]);
    },
  };
}
