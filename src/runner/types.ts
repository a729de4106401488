import type { Config } from "../config/types.ts";
import type { ClientRequest } from "../core/client.ts";
import type { Clock } from "../core/clock.ts";
import type { CompactionReport, RunEvent } from "../core/events.ts";
import type { FileInput } from "../core/files.ts";
import type { Log } from "../core/log.ts";
import type { ImagePart, Message } from "../core/messages.ts";
import type {
  Mode,
  NarrowedResult,
  PendingCall,
  RunOwner,
  RunRequest,
  ToolDescription,
  WhilePaused,
} from "../core/run.ts";
import type { Environment } from "../core/secrets.ts";
import type { Approval } from "../core/waits.ts";
import type { Hooks } from "../hooks/types.ts";
import type { Transport } from "../providers/types.ts";
import type { Entry, Header } from "../store/entries.ts";
import type { HealthRecord, ListOptions, SessionSummary, Store } from "../store/types.ts";
import type { ExternalTool, Schema, Tool } from "../tools/types.ts";
import type { AgentMap } from "./agent-types.ts";
import type { SessionOverview } from "./sessions/reading.ts";
import type { TenantLookup } from "./tenants.ts";

export type { CallProgress, SessionOverview } from "./sessions/reading.ts";
export type { ContextPoint, RunTimeline, TimelineItem } from "./sessions/timeline.ts";

export interface RunnerOptions {
  /** A config, or the path of a config file. */
  config?: Config | string;
  tools?: readonly Tool[];
  hooks?: Hooks | readonly Hooks[];
  /** By name. */
  agents?: AgentMap;
  /** Gives a tenant's keys, budgets and `maxRuns`. It is asked each time that one of the tenant's runs begins or goes on. */
  tenants?: TenantLookup;
  /** Holds the file store and MCP sign-ins. Defaults to `$KEELSON_STATE_DIR`, else `keelson` in the user's state folder. */
  stateDir?: string;
  /** Used instead of the file store. Whoever made it closes it. */
  store?: Store;
  /** The working folder of new runs. */
  cwd?: string;
  /** Where keys and `${VARIABLES}` come from. */
  env?: Environment;
  /** Hears every event of every run. */
  onEvent?(event: RunEvent): void;
  /** Hears what goes wrong around stored runs, such as a store or a webhook that fails. Silent by default. */
  log?: Log;
  clock?: Clock;
  transport?: Transport;
}

/** What cannot be stored, and so is given again on a resume. */
export interface LiveOptions<Output = unknown> {
  signal?: AbortSignal;
  /** Added to the runner's tools, replacing those of the same name. */
  tools?: readonly Tool[];
  /** Tools that the caller runs: a call pauses the run with the reason `external_tool`, until `resume({ results })`. */
  externalTools?: readonly ExternalTool[];
  /** The caller's own data, for tools and hooks. */
  context?: unknown;
  outputSchema?: Schema<Output>;
  /** Hears each event as it happens. With it, `events` holds only what happens after it is first read. */
  onEvent?(event: RunEvent): void;
  /** Decides an approval on the spot. Without it, or when it gives `undefined`, the run pauses. */
  approve?(call: PendingCall, signal: AbortSignal): Approval | undefined | Promise<Approval | undefined>;
}

/** An image part, a `data:` or `https:` URL, or bytes. */
export type ImageInput = ImagePart | string | Uint8Array | { mimeType: string; data: string | Uint8Array };

/** A message, whose content may be plain text. `system` is not a role here: pass `system` to the run. */
export type MessageInput = Message | { role: "user" | "assistant"; content: string };

export interface RunOptions<Output = unknown> extends Omit<RunRequest, "outputSchema">, RunOwner, LiveOptions<Output> {
  /** A new session when absent. */
  sessionId?: string;
  /** May be absent only when `history` ends with a user message or a tool result. */
  prompt?: string;
  images?: readonly ImageInput[];
  /** PDFs, images and text files. */
  files?: readonly FileInput[];
  /** Messages to repair and add to the session before the prompt. */
  history?: readonly MessageInput[];
  mode?: Mode;
  whilePaused?: WhilePaused;
  /** Like `externalTools`, but calls pass to them unchecked, and the pause has the text that came with the calls. */
  clientTools?: readonly ToolDescription[];
  /** What a chat client sent in its own protocol. It reaches the provider unchecked. */
  client?: ClientRequest;
  /**
   * Makes the call safe to repeat. If the session's last run has this id, then a run that crashed or was shut down
   * goes on, and one that ended gives its stored result.
   */
  runId?: string;
  /** Keeps the journal in memory only. Key health is still shared. */
  ephemeral?: boolean;
}

export interface ResumeOptions<Output = unknown> extends Omit<RunRequest, "outputSchema">, LiveOptions<Output> {
  sessionId: string;
  /** Refuses to resume any other run, and ignores answers to calls that no longer wait. */
  runId?: string;
  approvals?: Readonly<Record<string, Approval>>;
  /** By call id, what the `externalTools` gave. */
  results?: Readonly<Record<string, string>>;
}

export interface RunHandle<Output = unknown> {
  /** After `startResume` without a `runId`, empty until `run.start`. */
  readonly runId: string;
  readonly sessionId: string;
  readonly events: AsyncIterable<RunEvent>;
  /** Rejects only for misuse that shows once the session is open, such as having nothing to resume. */
  readonly result: Promise<NarrowedResult<Output>>;
  /**
   * Adds a message after the current tool batch, and resolves to whether it was stored. Throws if the run has ended or
   * too many messages wait. A message with an `id` that the run has already stored is not added again.
   */
  steer(text: string, id?: string): Promise<boolean>;
  abort(): void;
}

export interface SessionRecord {
  header: Header;
  /** The whole conversation, compacted turns included. */
  messages: Message[];
  entries: Entry[];
}

export interface Sessions {
  list(options?: ListOptions): Promise<SessionSummary[]>;
  /** With `files`, each stored file comes with its `data`. */
  read(sessionId: string, options?: { files?: boolean }): Promise<SessionRecord | undefined>;
  /** With `isEnough`, only the end of a long session is read, unless that function turns it down. */
  overview(sessionId: string, isEnough?: (tail: SessionOverview) => boolean): Promise<SessionOverview | undefined>;
  /** Repairs the messages and adds them to the session, which need not exist yet. A new one belongs to `tenant`. */
  seed(sessionId: string, messages: readonly MessageInput[], options?: { tenant?: string }): Promise<void>;
  /** Copies the history to a new session and returns its id. Open calls are closed in the copy, never run. */
  fork(sessionId: string, newSessionId?: string): Promise<string>;
  /** Removes the sessions of its child agents too. */
  delete(sessionId: string): Promise<boolean>;
  compact(sessionId: string, options?: { signal?: AbortSignal }): Promise<CompactionReport>;
}

export interface KeyReport {
  /** Every key of the providers in use, by fingerprint. `endsWith` is the last four characters of a long one. */
  keys: { provider: string; key: string; position: number; endsWith?: string }[];
  /** The configured chain, primary first. */
  models: string[];
  /** Cooldowns, past ones included until a success clears them, and lessons. */
  records: HealthRecord[];
}
