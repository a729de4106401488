/** Where the built-in tools act. Paths are absolute. A failure is a throw, with a `code` such as `EACCES` if it has one. */
export interface Environment {
  /** Nothing in it can harm what is outside, so `exec`, `write` and `edit` do not ask. */
  readonly isolated?: boolean;
  /** Runs a shell command with no input. On abort it ends the command and all that it started, and then resolves. */
  run(command: string, options: CommandOptions): Promise<CommandResult>;
  /** What is at a path, after its symbolic links. */
  stat(path: string): Promise<FileInfo>;
  /** At most `length` bytes of a file. Fewer means that it ends there. */
  read(path: string, position: number, length: number): Promise<Uint8Array>;
  /** Creates a file, with its folders, or replaces its content. */
  write(path: string, bytes: Uint8Array): Promise<void>;
  list(folder: string): Promise<FolderEntry[]>;
}

export interface CommandOptions {
  cwd: string;
  signal: AbortSignal;
  /** Takes stdout and stderr in the order written. Await it before giving more. */
  onOutput(text: string): Promise<void>;
}

export interface CommandResult {
  /** Absent when a signal ended the command. */
  exitCode?: number;
  /** Something that the model should know about how it ran. */
  note?: string;
}

export interface FileInfo {
  /** Where the path leads, even when nothing is there yet. */
  realPath: string;
  kind: "file" | "folder" | "other" | "missing";
  size: number;
  /** Why `write` would refuse it, as the end of a sentence that starts with the path. */
  readOnly?: string;
}

export interface FolderEntry {
  name: string;
  /** A symbolic link is `other`. */
  kind: "file" | "folder" | "other";
}
