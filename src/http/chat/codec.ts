// A client format reads a request and writes an answer. Everything between is shared.
import type { Shape } from "../../config/shape.ts";
import type { ClientRequest } from "../../core/client.ts";
import type { JsonObject } from "../../core/json.ts";
import type { AssistantMessage, Message } from "../../core/messages.ts";
import type { RunRequest, ToolDescription } from "../../core/run.ts";
import type { Usage } from "../../core/usage.ts";
import type { HttpError } from "../errors.ts";
import type { Call } from "../route.ts";

/** What a client asks, in no format. */
export interface Question {
  model: string;
  options: RunRequest;
  tools: ToolDescription[];
  /** As the client sent it. The runner repairs what providers would reject. */
  history: Message[];
  client: ClientRequest;
}

/** It has `opaque` data only if the provider spoke the client's protocol. */
export type Part = AssistantMessage["content"][number];

export interface Answer {
  parts: Part[];
  finish: "stop" | "length" | "tool_calls";
  /** Of the attempt that answered, since clients size their context by it. */
  usage: Usage;
  billed: Usage;
}

/** Each method gives frames to send. One part is open at a time, and only text and reasoning have deltas. */
export interface StreamWriter {
  start(): string;
  /** `opensReply` is false for text that goes on from the part before. */
  open(part: Part, opensReply: boolean): string;
  delta(kind: "text" | "reasoning", text: string): string;
  close(part: Part): string;
  finish(answer: Answer): string;
  fail(error: HttpError): string;
}

/** One request, and how to answer it. */
export interface Exchange {
  question: Question;
  whole(answer: Answer): JsonObject;
  writer(): StreamWriter;
  /** Awaited before the client is told that the answer is whole. */
  keep?(answer: Answer): Promise<void>;
}

export interface Codec<Body> {
  path: string;
  name: string;
  body: Shape;
  read(call: Call<Body>): Exchange | Promise<Exchange>;
  errorBody?(error: HttpError): unknown;
}

/** The usage in a format's own words, with the whole bill beside it. */
export function usageIn(words: (usage: Usage) => JsonObject, { usage, billed }: Answer): JsonObject {
  return { ...words(usage), billed: { ...words(billed), cost_usd: billed.costUsd } };
}
