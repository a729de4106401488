import type { ToolProgress } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";
import type { Content } from "../core/messages.ts";
import type { Permissions, Verdict } from "../core/permissions.ts";
import type { Secrets } from "../core/secrets.ts";
import type { ProcessIdentity } from "../store/entries.ts";
import type { SavedOutputs } from "../store/types.ts";

/** The part of the Standard Schema interface that Keelson uses. zod, Valibot and ArkType implement it. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => StandardResult<Output> | Promise<StandardResult<Output>>;
    readonly types?: { readonly output: Output } | undefined;
    readonly jsonSchema?: { readonly input: (options: { readonly target: string }) => JsonObject };
  };
}

export type StandardResult<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | {
      readonly issues: readonly {
        readonly message: string;
        readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
      }[];
    };

export type Schema<Output = unknown> = StandardSchema<Output> | JsonObject;

export type Validation = { ok: true; value: unknown } | { ok: false; problem: string };

export interface CompiledSchema {
  json: JsonObject;
  validate(value: unknown): Validation | Promise<Validation>;
}

export interface ToolContext<Context = unknown> {
  /** Aborts when the run does, or at the tool's timeout. */
  signal: AbortSignal;
  sessionId: string;
  runId: string;
  callId: string;
  /** Unique to this call, and the same after a resume. */
  idempotencyKey: string;
  /** The run's own `context`. */
  context: Context;
  /** The run's working folder. */
  cwd: string;
  /** Sends a `tool.progress` event. Text is short for `{ message }`. It does nothing once the call has its result. */
  progress?(report: string | ToolProgress): void;
  host: ToolHost;
}

/** What a run gives `execute`. A context that a test makes by hand need only be a `ToolContext`. */
export type CallContext<Context = unknown> = ToolContext<Context> & Required<Pick<ToolContext, "progress">>;

/** What the built-in tools need from the run. */
export interface ToolHost {
  /** The most text that one result may put in the history. */
  maxResultChars: number;
  outputs: SavedOutputs;
  secrets: Secrets;
  /** The run's approval setting, rules and sandbox. */
  permissions?: Permissions;
  /** Stores a process group before its command runs, so that a resume after a crash can end it. */
  trackProcess(process: ProcessIdentity): Promise<void>;
}

/** What a tool says of a call before anyone is asked. Without a verdict, `needsApproval` decides. */
export interface CallCheck {
  verdict?: Verdict;
  /** For the model when it is denied, and for the person who is asked. */
  reason?: string;
  /** Why the call cannot work. It is refused with these words. */
  problem?: string;
}

export interface ToolDefinition<Args = JsonObject, Context = unknown> {
  name: string;
  description?: string;
  /** Gives the description for one run, from that run's `context`. */
  descriptionFor?(context: Context): string;
  /** JSON Schema, or a Standard Schema, which types the arguments. Without it the tool takes none. */
  parameters?: Schema<Args>;
  /** Returns text, a `toolOutput(…)`, or any value, which the model sees as JSON. A throw becomes an error result. */
  execute(args: Args, context: CallContext<Context>): unknown;
  needsApproval?: boolean | ((args: Args, context: ToolContext<Context>) => boolean | Promise<boolean>);
  /** May be called more than once for a call, so it must change nothing. */
  check?(args: Args, context: ToolContext<Context>): CallCheck | undefined | Promise<CallCheck | undefined>;
  /** Safe to run again when a crash left its outcome unknown. */
  replaySafe?: boolean;
  /** Runs alone, never beside another call of the same reply. */
  serial?: boolean;
  timeoutMs?: number;
}

export interface StepContext {
  /** Unique to this step, and the same each time that it is tried. */
  idempotencyKey: string;
  signal: AbortSignal;
}

export interface WaitOptions {
  timeoutMs?: number;
  /** JSON that is shown with the wait, such as a question. */
  details?: unknown;
}

/** What a durable tool has in its context. It is run again from the top after each wait or crash. */
export interface DurableMethods {
  /** Runs `work` once, and from then on gives its stored value or throws its stored error. The value must be JSON. */
  step<Value>(
    name: string,
    work: (context: StepContext) => Value | Promise<Value>,
    options?: { replaySafe?: boolean },
  ): Promise<Value>;
  sleep(name: string, ms: number): Promise<void>;
  /** Gives the payload of the session's next signal of this name, or `undefined` at the timeout. */
  waitFor<Payload = unknown>(name: string, options?: WaitOptions & { timeoutMs?: undefined }): Promise<Payload>;
  waitFor<Payload = unknown>(name: string, options: WaitOptions): Promise<Payload | undefined>;
}

export interface CancelContext<Context = unknown> extends ToolContext<Context> {
  /** The values of the steps that finished, by name. A name's later uses are `name#2` and so on. */
  steps: Record<string, unknown>;
}

export interface DurableToolDefinition<Args = JsonObject, Context = unknown>
  extends Omit<ToolDefinition<Args, Context>, "execute" | "replaySafe"> {
  durable: true;
  execute(args: Args, context: CallContext<Context> & DurableMethods): unknown;
  /** Undoes what the finished steps began, when the call is aborted or replaced. It is called once at most. */
  cancel?(args: Args, context: CancelContext<Context>): unknown;
}

/** A tool that the application runs. A call to it pauses the run until its result is given. */
export type ExternalTool = Pick<Tool, "name" | "description" | "parameters" | "needsApproval">;

/** A definition whose arguments have lost their type, as tools of different types share one list. */
export interface Tool<Context = unknown> extends Omit<ToolDefinition<unknown, Context>, "needsApproval" | "execute"> {
  execute(args: unknown, context: ToolContext<Context>): unknown;
  durable?: boolean;
  cancel?(args: unknown, context: CancelContext<Context>): unknown;
  needsApproval?: boolean | ((args: unknown, context: ToolContext) => boolean | Promise<boolean>);
}

export interface ToolOutput {
  content: Content;
  isError?: boolean;
  /** Where the whole text is, when `content` holds only its head and tail. */
  savedAs?: string;
}

export type McpServerConfig = (
  | { type?: "stdio"; command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
  | {
      type?: "http" | "streamable-http" | "sse";
      url: string;
      headers?: Record<string, string>;
      /** `false` never uses a stored sign-in. */
      oauth?: boolean | McpOAuthConfig;
    }
) & {
  /** Skips approval for every tool of the server, or for the named ones. */
  trust?: boolean | string[];
  /** The server's own names for its tools. `*` stands for any text. */
  include?: string[];
  exclude?: string[];
  /** No run starts without it. */
  required?: boolean;
  /** `false` keeps the server's instructions out of the system prompt. */
  instructions?: boolean;
  disabled?: boolean;
  timeoutMs?: number;
  startTimeoutMs?: number;
};

export interface McpOAuthConfig {
  /** For an authorization server that does not register clients by itself. */
  clientId?: string;
  clientSecret?: string;
  /** Separated by spaces. Replaces what the server asks for. */
  scope?: string;
  /** The port of `http://127.0.0.1:PORT/callback`. Any free one by default. */
  callbackPort?: number;
}
