// The world's journals and inbox, as one process reaches them.
import type { Job, RunInbox } from "../../../src/store/inbox.ts";
import { localInbox } from "../../../src/store/local/inbox.ts";
import type { InboxRecord } from "../../../src/store/local/state.ts";
import { NamedMutex } from "../../../src/store/mutex.ts";
import type { Journal, Store } from "../../../src/store/types.ts";
import type { Claims } from "./claims.ts";
import { type Life, never } from "./life.ts";

/** With `claims`, other processes share the store. */
export function storeOf(life: Life, claims: Claims | undefined): Store {
  const { disk } = life.world;
  const inbox = claims ? sharedInbox(life, claims) : ownInbox(life);
  return {
    ...disk,
    inbox: async () => inbox,
    read: (id, options) => roundTrip(life, () => disk.read(id, options)),
    async open(id, options) {
      await life.travel();
      claims?.assertHeld(life, id);
      return journalOf(life, id, await disk.open(id, options));
    },
  };
}

async function roundTrip<Value>(life: Life, work: () => Promise<Value>): Promise<Value> {
  await life.travel();
  const value = await work();
  await life.travel();
  return value;
}

function journalOf(life: Life, sessionId: string, journal: Journal): Journal | Promise<never> {
  if (!life.alive) return journal.close().then(never);
  const { world } = life;
  const release = (): void => void journal.close();
  life.leased.add(release);
  let queue = Promise.resolve();
  return {
    ...journal,
    append(entries) {
      queue = queue.then(async () => {
        await life.travel();
        if (life.alive) journal.assertHeld();
        await life.write(entries.length, (count) => {
          const durable = entries.slice(0, count);
          void journal.append(durable);
          for (const entry of durable) world.stored.push({ sessionId, entry });
          world.stir(`write ${world.writes.length}`, () => [sessionId, ...entries.map(({ type }) => type), count]);
        });
      });
      return queue;
    },
    async close() {
      await queue.catch(() => {});
      life.leased.delete(release);
      release();
    },
  };
}

const gistOf = ({ input, result, bodyHash, agent, acceptedAt, updatedAt, ...job }: Job): object => job;

function commit(life: Life, record: InboxRecord): Promise<void> {
  const { world } = life;
  const keep = (count: number): void => {
    if (count > 0) world.inbox.apply(record);
    if (record.jobs?.some(({ state }) => state === "running")) world.lastActivity = world.clock.now();
    world.log(`write ${world.writes.length} of the inbox`, () => [
      { ...record, jobs: record.jobs?.map(gistOf) },
      count,
    ]);
  };
  return life.write(1, keep, world.plan.workers === 1);
}

/** As on files: a change is made at once, takes a while to be stored, and is taken back if that fails. */
function ownInbox(life: Life): RunInbox {
  return localInbox({
    state: life.world.inbox,
    async commit(record) {
      await life.travel();
      await commit(life, record);
    },
  });
}

/** As on a database: a change is atomic, and other processes act on the way there and back. */
function sharedInbox(life: Life, claims: Claims): RunInbox {
  const inbox = localInbox({ state: life.world.inbox, commit: (record) => commit(life, record) });
  const mutex = new NamedMutex();
  const inTurn = <Value>(sessionId: string, work: () => Promise<Value>): Promise<Value> =>
    mutex.during(sessionId, () => roundTrip(life, work));
  return {
    ...inbox,
    add: (job, admit) => inTurn(job.sessionId, () => inbox.add(job, admit)),
    reopen: (job) => inTurn(job.sessionId, () => inbox.reopen(job)),
    update: (sessionId, change) => inTurn(sessionId, () => inbox.update(sessionId, change)),
    get: (runId) => roundTrip(life, () => inbox.get(runId)),
    signals: (sessionId) => roundTrip(life, () => inbox.signals(sessionId)),
    wakeups: async () => claims.wakeupsFor(life),
  };
}
