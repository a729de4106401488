import { messageOf } from "../../core/errors.ts";
import { headOf, tailOf } from "../../core/text.ts";
import type { OutputWriter } from "../../store/types.ts";
import { excerpt, type Saved } from "../fit-output.ts";
import type { ToolHost } from "../types.ts";

/** So that `yes` cannot fill the disk that the journal needs. */
const MAX_SAVED_BYTES = 256 * 1024 * 1024;
const BATCH_CHARS = 512 * 1024;

/** Takes a text of any length in bounded memory: keeps its head and tail, and streams the rest to a saved output. */
export class Capture {
  #head = "";
  #tail = "";
  #length = 0;
  #unsaved = "";
  #savedBytes = 0;
  #writer: OutputWriter | undefined;
  /** Set once nothing more will be saved. */
  #saved: Saved | undefined;
  readonly #name: string;
  readonly #host: ToolHost;
  readonly #maxSavedBytes: number;

  constructor(name: string, host: ToolHost, maxSavedBytes = MAX_SAVED_BYTES) {
    this.#name = name;
    this.#host = host;
    this.#maxSavedBytes = maxSavedBytes;
  }

  /** Resolves when there is room for more. */
  async add(text: string): Promise<void> {
    const keep = this.#host.maxResultChars;
    if (this.#length < keep) this.#head = headOf(this.#head + text, keep);
    this.#tail = tailOf(text.length >= keep ? text : this.#tail + text, keep);
    this.#length += text.length;
    if (this.#saved) return;
    this.#unsaved += text;
    if (this.#length > keep && this.#unsaved.length >= BATCH_CHARS) await this.#flush();
  }

  /** The whole text if it fits in `maxChars`, or else its head and tail. */
  async finish(maxChars: number): Promise<{ text: string; savedAs?: string }> {
    if (this.#length === 0 || this.#length <= maxChars) return { text: this.#head };
    if (!this.#saved) await this.#flush();
    await this.#writer?.close().catch((error) => this.#giveUp(error));
    const saved = this.#saved ?? { path: (this.#writer as OutputWriter).path };
    const text = excerpt({ head: this.#head, tail: this.#tail, length: this.#length, saved }, maxChars);
    return "path" in saved ? { text, savedAs: saved.path } : { text };
  }

  async #flush(): Promise<void> {
    const bytes = Buffer.from(this.#unsaved);
    const room = this.#maxSavedBytes - this.#savedBytes;
    this.#unsaved = "";
    try {
      this.#writer ??= await this.#host.outputs.create(this.#name);
      await this.#writer.write(bytes.subarray(0, room));
      this.#savedBytes += bytes.length;
      if (bytes.length > room) this.#saved = { path: this.#writer.path, onlyBytes: this.#maxSavedBytes };
    } catch (error) {
      this.#giveUp(error);
    }
  }

  /** The command has had its effect, so its result is given even when its output cannot be kept. */
  #giveUp(error: unknown): void {
    this.#saved = { failure: messageOf(error) };
  }
}
