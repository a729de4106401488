// The closed jobs of a file inbox.
import { closeSync, constants, readdirSync, readFileSync, renameSync, utimesSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { decodeText } from "../../core/decode.ts";
import { KeelsonError } from "../../core/errors.ts";
import { isObject, parseJson } from "../../core/json.ts";
import type { Job } from "../inbox.ts";
import { onDisk, openPrivate, syncData, syncFolder, unlessMissing, writeAll } from "./disk.ts";

/** Synchronous reads are several times quicker, so they are done in turns short enough for a server. */
const FILES_PER_TURN = 200;

/** A file for each job, whose modification time is the job's. */
export class Archive {
  readonly #folder: string;
  /** Read when first listed, since a start does not need them. */
  #listed: Promise<Map<string, Job>> | undefined;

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

  async put(jobs: readonly Job[]): Promise<void> {
    for (const job of jobs) {
      const path = this.#pathOf(job.runId);
      closeSync((await replaceFile(path, JSON.stringify(job))).fd);
      utimesSync(path, job.updatedAt / 1000, job.updatedAt / 1000);
      (await this.#listed)?.set(job.runId, job);
    }
    if (jobs.length > 0) await Promise.all([this.#folder, dirname(this.#folder)].map(syncFolder));
  }

  async all(): Promise<Iterable<Job>> {
    this.#listed ??= onDisk(`list ${this.#folder}`, () => this.#readAll()).catch((error: unknown) => {
      this.#listed = undefined;
      throw error;
    });
    return (await this.#listed).values();
  }

  prune(before: number): Promise<number> {
    return onDisk(`clear ${this.#folder}`, async () => {
      let count = 0;
      for (const path of this.#paths()) {
        if ((await stat(path)).mtimeMs >= before) continue;
        await rm(path);
        this.#listed = undefined;
        count++;
      }
      return count;
    });
  }

  async #readAll(): Promise<Map<string, Job>> {
    const jobs = new Map<string, Job>();
    for (const [index, path] of this.#paths().entries()) {
      if (index % FILES_PER_TURN === FILES_PER_TURN - 1) await breathe();
      const job = parseJson(decodeText(unlessMissing(() => readFileSync(path)) ?? new Uint8Array()));
      if (isJob(job)) jobs.set(job.runId, job);
    }
    return jobs;
  }

  #paths(): string[] {
    const names = unlessMissing(() => readdirSync(this.#folder)) ?? [];
    return names.filter((name) => name.endsWith(".json")).map((name) => join(this.#folder, name));
  }

  #pathOf(runId: string): string {
    return join(this.#folder, `${encodeURIComponent(runId)}.json`);
  }
}

/** Leaves the new file open. */
export async function replaceFile(path: string, text: string): Promise<{ fd: number; size: number }> {
  const fd = openPrivate(`${path}.tmp`, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC);
  try {
    const size = writeAll(fd, text);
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
