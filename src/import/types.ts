import type { Secrets } from "../core/secrets.ts";

/** Something that was not carried over. `why` is a sentence, with the cure where there is one. */
export interface Omission {
  what: string;
  why: string;
}

export interface ImportedSession {
  id: string;
  /** The name that the other program knew it by. */
  key?: string;
  outcome: "imported" | "already_there";
  messages: number;
  /** Its last job was left half done, and `resume` goes on with it. */
  resumable: boolean;
}

export interface ImportReport {
  source: string;
  config: {
    file: string;
    /** `kept` is a different file that was there before. */
    outcome: "written" | "unchanged" | "kept";
    model?: string;
    fallbacks: string[];
    /** By provider, the number of keys. */
    keys: Record<string, number>;
  };
  sessions: ImportedSession[];
  notCarried: Omission[];
  /** What to see to before the first run. */
  warnings: string[];
}

/** What each step of an import reads from and reports to. */
export interface Importing {
  env: NodeJS.ProcessEnv;
  /** Every secret met so far, to keep out of journals and output. */
  secrets: Secrets;
  omit(what: string, why: string): void;
  warn(message: string): void;
}
