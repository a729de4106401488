import type { Workspace } from "../workspace.ts";

const MOST_LINES = 200;
const NOTES_CHARS = 200;
const FORBIDDEN = "[Files that a rule forbids are never searched.]";
const MORE = "[There is more. Narrow the search.]";

/** The lines of a search's answer, as many as fit in one result. */
export class Results {
  readonly #lines: string[] = [];
  readonly #hasDenials: boolean;
  #room: number;
  #isFull = false;

  constructor({ context, permissions }: Workspace) {
    this.#hasDenials = Boolean(permissions.rules?.deny?.some((rule) => /^(read|grep|glob)\b/.test(rule)));
    this.#room = context.host.maxResultChars - NOTES_CHARS;
  }

  /** False once there is no room. */
  add(line: string): boolean {
    this.#room -= line.length + 1;
    this.#isFull ||= this.#lines.length === MOST_LINES || (this.#room < 0 && this.#lines.length > 0);
    if (!this.#isFull) this.#lines.push(line);
    return !this.#isFull;
  }

  text(whenEmpty: string, ...notes: string[]): string {
    const lines = this.#lines.length > 0 ? this.#lines : [whenEmpty, ...(this.#hasDenials ? [FORBIDDEN] : [])];
    return [...lines, ...(this.#isFull ? [MORE] : []), ...notes].join("\n");
  }
}
