import type { Config } from "../config/types.ts";
import type { Clock } from "../core/clock.ts";
import type { JsonObject } from "../core/json.ts";
import type { Api, Price, ProviderConfig } from "../providers/types.ts";

export interface ScriptedCall {
  name: string;
  /** A string is sent as it is, so it need not be JSON. */
  args?: JsonObject | string;
  id?: string;
}

export interface ScriptedReply {
  text?: string;
  reasoning?: string;
  calls?: readonly ScriptedCall[];
  /** `stop`, the default, covers tool calls too. */
  finish?: "stop" | "length" | "refusal";
  /** Replaces the provider's own count. `input` leaves out the cached tokens. */
  usage?: { input?: number; output?: number; cacheRead?: number };
  /** The wait before the response starts. */
  delayMs?: number;
  /** The wait between the events of the stream. */
  gapMs?: number;
}

/** A failure that each protocol words in its own way. */
export type ApiFault =
  | { fault: "rateLimit"; retryAfterMs?: number }
  | { fault: "badRequest"; message: string }
  | { fault: "overloaded" | "serverError" | "auth" | "billing" | "modelNotFound" | "contentPolicy" | "overflow" };

export type Fault =
  | ApiFault
  | { fault: "reset" }
  | { fault: "cut" | "streamError" | "stall" | "keepAlives"; reply: ScriptedReply }
  | { fault: "http"; status: number; body: unknown; headers: Record<string, string> };

/** What the provider does with one request. A string is a reply with that text. */
export type Turn = string | ScriptedReply | Fault;

export type Script = readonly Turn[] | ((request: ScriptedRequest) => Turn | Promise<Turn>);

/** A message of a request, whichever protocol carried it. Each tool result is a message of its own. */
export interface SeenMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  images: number;
  calls: { id: string; name: string; args: JsonObject }[];
  /** The call that a `tool` message answers. */
  callId?: string;
}

export interface Prompt {
  model: string;
  system: string;
  messages: SeenMessage[];
  /** The names of the tools on offer. */
  tools: string[];
  /** `auto`, `none`, `required`, or the name of a tool. */
  toolChoice: string;
}

export interface ScriptedRequest extends Prompt {
  /** How many requests the script was given before this one. Rejected requests never reach it. */
  index: number;
  api: Api;
  url: string;
  headers: Record<string, string>;
  key?: string;
  /** The system prompt and every message, call and result, as one text. */
  text: string;
  /** The size of the prompt by this provider's count. */
  tokens: number;
  body: JsonObject;
  /** Why the request was refused. */
  rejected?: string;
}

export interface ScriptOptions {
  script: Script;
  /** The protocol named in the config, `openai-chat` by default. A request may use any of the four. */
  api?: Api;
  /** The provider's name in the config, `scripted` by default. */
  name?: string;
  /** In tokens, 200,000 by default. A longer prompt gets the protocol's overflow error. */
  contextWindow?: number;
  /** Leaves the window out of the config, so that the runner finds it by overflowing. */
  hideWindow?: boolean;
  /** The keys in the config. When they are given, any other key is refused. */
  keys?: readonly string[];
  /** The price in the config, for limits in dollars. */
  cost?: Price;
  /** Times `delayMs`, `gapMs` and keep-alives. */
  clock?: Clock;
}

export interface Scripted {
  /** A whole runner config. */
  config: Config;
  /** This provider alone, for a config with several. */
  providerConfig: ProviderConfig;
  /** `provider/model`. */
  model: string;
  /** The base URL, with its version segment. */
  url: string;
  /** Every request so far, rejected ones included. */
  requests: ScriptedRequest[];
}
