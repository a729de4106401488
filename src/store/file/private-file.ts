import { closeSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { onDisk, openPrivate, syncData, writeAll } from "./disk.ts";
import { hold } from "./lock.ts";

/** A small file of credentials, which only its owner can read and which is replaced whole. */
class PrivateFile {
  constructor(private readonly path: string) {}

  /** Undefined when it is missing or cannot be read. */
  read(): string | undefined {
    try {
      return readFileSync(this.path, "utf8");
    } catch {
      return undefined;
    }
  }

  /** One process at a time. `undefined` removes the file. */
  async change(next: () => Promise<string | undefined>): Promise<void> {
    const { path } = this;
    const lock = await onDisk(`lock ${path}`, () => hold(`${path}.lock`, {}));
    try {
      const text = await next();
      await onDisk(`write ${path}`, () => (text === undefined ? rmSync(path, { force: true }) : this.#write(text)));
    } finally {
      lock.release();
    }
  }

  async #write(text: string): Promise<void> {
    const draft = `${this.path}.new`;
    const fd = openPrivate(draft, "w");
    try {
      writeAll(fd, text);
      await syncData(fd);
    } finally {
      closeSync(fd);
    }
    renameSync(draft, this.path);
  }
}

/** Sign-ins belong to the user, so they are in the state folder whichever store a runner has. */
export function signInFiles(stateDir: string): (name: string) => PrivateFile {
  return (name) => new PrivateFile(join(stateDir, "mcp", name));
}
