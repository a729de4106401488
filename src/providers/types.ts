import type { ParameterChange, ProviderError, ThinkingLevel } from "@keelson/policy";
import type { ClientRequest } from "../core/client.ts";
import type { JsonObject } from "../core/json.ts";
import type { Message, ReasoningPart, TextPart, ToolCallPart } from "../core/messages.ts";
import type { Sampling, ToolChoice } from "../core/run.ts";
import type { RateLimit } from "../core/spending.ts";
import type { Usage } from "../core/usage.ts";

export type Api = "openai-chat" | "openai-responses" | "anthropic" | "gemini";

/** A key, or a function for a token that expires. It is called again after the provider refuses its last token. */
export type KeySource = string | (() => string | Promise<string>);

/** Dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface ModelConfig {
  contextWindow?: number;
  maxOutputTokens?: number;
  thinking?: ThinkingLevel;
  idleMs?: number;
  cost?: Price;
  /** Laid over its provider's. */
  rateLimit?: RateLimit;
  /** Whether it takes PDFs as they are. If not, it gets their text. */
  pdf?: boolean;
  /** Merged into the body of each request. */
  params?: JsonObject;
}

export interface ProviderConfig {
  /** The preset to start from. Defaults to the one with the provider's name. */
  preset?: string;
  api?: Api;
  baseUrl?: string;
  keys?: KeySource[];
  /** For `bedrock` and `vertex`. */
  region?: string;
  /** For `vertex`. */
  project?: string;
  /** For `azure`: signs in with Microsoft Entra when there is no key. */
  entra?: boolean;
  headers?: Record<string, string>;
  models?: Record<string, ModelConfig>;
  /** For each key and model. */
  rateLimit?: RateLimit;
  /** Returns headers to add to a request, or adds them to `request.headers`. */
  sign?(request: SignableRequest): SignedHeaders | Promise<SignedHeaders>;
  /** Replaces the wire protocol and the transport. */
  adapter?: Adapter;
}

export type SignedHeaders = Record<string, string> | undefined;

export interface SignableRequest {
  method: "POST";
  url: string;
  headers: Record<string, string>;
  body: string;
}

/** A provider's config with its preset filled in. */
export interface Provider extends ProviderConfig {
  name: string;
  api: Api;
  baseUrl: string;
  /** The config leaves the protocol open, and some of the server's models have only Chat Completions. */
  apiIsGuess?: boolean;
  /** Empty for a server that needs none. */
  keys: KeySource[];
  /** On this machine, where the first token may be slow. */
  local: boolean;
}

export interface Model extends ModelConfig {
  /** `provider/model`. */
  ref: string;
  id: string;
  provider: Provider;
}

/** What the config and the catalogue know of a model. */
export interface ModelFacts {
  contextWindow?: number;
  /** Set where the config gives one or the protocol demands one. */
  maxOutputTokens?: number;
  /** The most that a run may ask for, where that is known. */
  outputLimit?: number;
  /** The model thinks before it answers even when not asked to. */
  thinks: boolean;
  /** Absent when no price is known. */
  costOf?(usage: Usage): number;
}

export interface ToolSpec {
  name: string;
  description: string;
  parameters: JsonObject;
}

export interface ModelRequest {
  model: Model;
  key?: string;
  /** Names the model and account. Only messages with this `origin` keep their reasoning and `opaque` data. */
  origin: string;
  system?: string;
  /** Already paired: each call has one result right after it, and ids are unique. User messages may be adjacent. */
  messages: readonly Message[];
  /** The same array from step to step. */
  tools: readonly ToolSpec[];
  /** Tools that the provider runs itself, in its own form. */
  providerTools?: readonly JsonObject[];
  /** Set when a chat client asked in this model's own protocol. */
  client?: ClientRequest;
  toolChoice?: ToolChoice;
  thinking?: ThinkingLevel;
  maxOutputTokens?: number;
  sampling?: Sampling;
  /** Passed to the provider where it has its own support. The system prompt asks for it in any case. */
  outputSchema?: JsonObject;
  /** Stable for a session, and safe to send. */
  cacheKey: string;
  /** Ids of nine letters and digits, strict role order, and no reasoning beyond what the provider demands. */
  portable: boolean;
  /** Changes to the body, by wire name, that earlier refusals have taught. */
  parameters?: Readonly<Record<string, ParameterChange>>;
  /** Lives as long as the run. Adapters may key a `WeakMap` on it to keep what they have rendered. */
  conversation: object;
}

/** A call as it came: the id may be empty or repeated, and the arguments may not be JSON. */
export interface RawToolCall extends Omit<ToolCallPart, "arguments"> {
  arguments: string;
  /** Set when a delta began the arguments again: what came from there on. */
  resent?: string;
}

export interface Reply {
  content: (TextPart | ReasoningPart | RawToolCall)[];
  /**
   * `stop` covers tool calls too. `pause`: the provider wants to be called again. `window`: output filled the context.
   * `malformed_call`: the provider dropped a broken call. `no_message`: a whole stream that held no message.
   * `error`: a finish reason that signals a failure and says no more.
   */
  finish: "stop" | "length" | "pause" | "window" | "refusal" | "malformed_call" | "no_message" | "error";
  /** The finish reason spoke of a tool call, and there is none. */
  claimsCalls?: boolean;
  /** With `pause`: the provider goes on where it stopped, with no user message, if the next body has these fields. */
  resume?: JsonObject;
}

/** A cut stream and a network fault are errors with no status. `usage` is whatever the provider reported. */
export type Outcome = ({ reply: Reply } | { error: ProviderError }) & { usage?: Usage };

/** Names are in lower case. */
export type ResponseHeaders = Record<string, string | string[] | undefined>;

export interface StreamObserver {
  signal: AbortSignal;
  onText(text: string): void;
  onReasoning(text: string): void;
  /** Content that is neither text nor reasoning, such as arguments. Never a keep-alive. `text` counts against the limits. */
  onProgress(text?: string): void;
  /** The gate reads the provider's rate limits from these. */
  onHeaders?(headers: ResponseHeaders): void;
}

/** One attempt, with no retries of its own. A failure is an outcome; anything thrown is classified by its text. */
export type Adapter = (request: ModelRequest, observer: StreamObserver) => Promise<Outcome>;

export interface HttpRequest {
  url: string;
  headers: Record<string, string>;
  /** The pieces of a POST body, in order. */
  body: readonly Uint8Array[];
  signal: AbortSignal;
}

export interface HttpReceiver {
  /** Header names are in lower case. */
  onResponse(status: number, headers: Record<string, string | string[] | undefined>): void;
  /** Returning `false` says that nothing more is wanted. */
  onData(chunk: Uint8Array): boolean;
  /** The same for chunks that arrived together, which a transport then need not join. */
  onChunks?(chunks: readonly Uint8Array[]): boolean;
}

/** Resolves at the end of the body or once the receiver has had enough; rejects on a network fault or an abort. */
type Send = (request: HttpRequest, receiver: HttpReceiver) => Promise<void>;

/** Sends a POST. One that has no `get` is never asked for a local server's window. */
export type Transport = Send & { get?: Send };
