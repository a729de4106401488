// The closed jobs of a file inbox.
import { appendFileSync, closeSync, constants, readdirSync, readFileSync, renameSync, utimesSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { decodeText } from "../../core/decode.ts";
import { KeelsonError } from "../../core/errors.ts";
import { isObject, parseJson } from "../../core/json.ts";
import type { Job } from "../inbox.ts";
import { NamedMutex } from "../mutex.ts";
import { onDisk, openPrivate, syncData, syncFolder, unlessMissing, writeAll } from "./disk.ts";

/** Synchronous reads are several times quicker, so they are done in turns short enough for a server. */
const FILES_PER_TURN = 200;

const HEADS = "heads.jsonl";

/** A file for each job, whose modification time is the job's, and one file of their heads for lists. */
export class Archive {
  readonly #folder: string;
  /** Read when first listed, since a start does not need them. */
  #heads: Map<string, Job> | undefined;
  readonly #mutex = new NamedMutex();

  constructor(folder: string) {
    this.#folder = folder;
  }

  get(runId: string): Promise<Job | undefined> {
    const path = this.#pathOf(runId);
    return onDisk(`read ${path}`, () => {
      const bytes = unlessMissing(() => readFileSync(path));
      const job = bytes && parseJson(decodeText(bytes));
      if (!bytes || isJob(job)) return job as Job | undefined;
      throw new KeelsonError("store", `${path} is damaged. Delete it to forget that run.`);
    });
  }

  put(jobs: readonly Job[]): Promise<void> {
    return this.#mutex.during("", async () => {
      if (jobs.length === 0) return;
      for (const job of jobs) {
        const path = this.#pathOf(job.runId);
        closeSync((await replaceFile(path, [JSON.stringify(job)])).fd);
        utimesSync(path, job.updatedAt / 1000, job.updatedAt / 1000);
        this.#heads?.set(job.runId, headOf(job));
      }
      // The log keeps these jobs until this returns, so a crash before their heads are written loses nothing.
      appendFileSync(join(this.#folder, HEADS), `\n${linesOf(jobs)}`, { mode: 0o600, flush: true });
      await Promise.all([this.#folder, dirname(this.#folder)].map(syncFolder));
    });
  }

  async heads(): Promise<Iterable<Job>> {
    const load = async (): Promise<Map<string, Job>> => {
      this.#heads ??= await onDisk(`list ${this.#folder}`, () => this.#readHeads());
      return this.#heads;
    };
    return (this.#heads ?? (await this.#mutex.during("", load))).values();
  }

  prune(before: number): Promise<number> {
    return onDisk(`clear ${this.#folder}`, async () => {
      let count = 0;
      for (const path of this.#names().map((name) => join(this.#folder, name))) {
        if ((await stat(path)).mtimeMs >= before) continue;
        await rm(path);
        this.#heads = undefined;
        count++;
      }
      return count;
    });
  }

  /** The folder says which jobs there are. Those without a head, as an older release left them, are read once. */
  async #readHeads(): Promise<Map<string, Job>> {
    const path = join(this.#folder, HEADS);
    const known = textOf(path).split("\n").map(parseJson).filter(isJob);
    const byName = new Map(known.map((head) => [nameOf(head.runId), head]));
    const heads = new Map<string, Job>();
    let read = 0;
    for (const name of this.#names()) {
      if (!byName.has(name) && ++read % FILES_PER_TURN === 0) await breathe();
      const job = byName.get(name) ?? parseJson(textOf(join(this.#folder, name)));
      if (isJob(job)) heads.set(job.runId, headOf(job));
    }
    if (read > 0 || known.length > 2 * heads.size) {
      // A full disk only means that they are read again at the next start.
      await replaceFile(path, [linesOf([...heads.values()])]).then(
        ({ fd }) => closeSync(fd),
        () => {},
      );
    }
    return heads;
  }

  #names(): string[] {
    return (unlessMissing(() => readdirSync(this.#folder)) ?? []).filter((name) => name.endsWith(".json"));
  }

  #pathOf(runId: string): string {
    return join(this.#folder, nameOf(runId));
  }
}

function nameOf(runId: string): string {
  return `${encodeURIComponent(runId)}.json`;
}

function textOf(path: string): string {
  return decodeText(unlessMissing(() => readFileSync(path)) ?? new Uint8Array());
}

function headOf(job: Job): Job {
  const { runId, sessionId, state, acceptedAt, updatedAt, starts, steers, tenant, agent, result } = job;
  const label = job.label ?? (result && { status: result.status, reason: result.reason });
  return { runId, sessionId, state, acceptedAt, updatedAt, starts, steers, tenant, agent, label };
}

function linesOf(jobs: readonly Job[]): string {
  return jobs.map((job) => JSON.stringify(headOf(job))).join("\n");
}

/** Leaves the new file open. */
export async function replaceFile(
  path: string,
  pieces: string[] | Generator<string>,
): Promise<{ fd: number; size: number }> {
  const fd = openPrivate(`${path}.tmp`, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC);
  try {
    let size = 0;
    for (const piece of pieces) size += writeAll(fd, piece);
    await syncData(fd);
    renameSync(`${path}.tmp`, path);
    return { fd, size };
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

export function isJob(value: unknown): value is Job {
  return isObject(value) && [value.runId, value.sessionId, value.state].every((field) => typeof field === "string");
}
