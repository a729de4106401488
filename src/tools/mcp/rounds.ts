// A call as a row of rounds, each of which ends in the result or in questions for the user.
// Since 2026-07-28 a round is a request of its own, and the server's state comes back with its questions.
// An older server asks while its request stays open, so that request is held here from one round to the next.
import { randomUUID } from "node:crypto";
import {
  type CallToolResult,
  type ElicitRequestParams,
  type ElicitResult,
  isInputRequiredResult,
  isSpecType,
  type Tool as McpTool,
} from "@modelcontextprotocol/client";
import type { ToolProgress } from "../../core/events.ts";
import type { JsonObject } from "../../core/json.ts";
import { type McpServer, NO_TIMEOUT_MS } from "./server.ts";

const LONGEST_HOLD_MS = 3_600_000;

/** Where a call goes on from: the server's own state, or the id of a held request. */
interface Place {
  requestState?: string;
  held?: string;
}

/** Plain JSON, so that it can be stored. */
export type RoundEnd = { result: CallToolResult } | { questions: Record<string, ElicitRequestParams>; place: Place };

export interface Round {
  tool: McpTool;
  args: JsonObject;
  /** Both are absent in the first round. */
  place?: Place;
  answers?: Record<string, ElicitResult>;
  signal: AbortSignal;
  progress(report: ToolProgress): void;
}

interface OpenRequest {
  id: string;
  stop: AbortController;
  ended: Promise<RoundEnd>;
  /** Set while a round waits for the server. */
  round?: Pick<Round, "progress"> & { end(end: RoundEnd): void };
  /** Set while the server waits for an answer. */
  answer?(answer: ElicitResult): void;
  expiry?: NodeJS.Timeout;
  hasEnded?: boolean;
}

/** The requests in flight to one server. */
export class Rounds {
  readonly #open = new Map<string, OpenRequest>();

  async play(server: McpServer, round: Round): Promise<RoundEnd> {
    const { place, answers, signal, progress } = round;
    signal.throwIfAborted();
    const request = place?.held ? this.#open.get(place.held) : this.#send(server, round);
    if (!request) {
      throw new Error(
        `The MCP server "${server.name}" asked a question during the call, and the call was cut off before the answer. ` +
          "The outcome is unknown, so check whether it took effect before you repeat it.",
      );
    }
    clearTimeout(request.expiry);
    const abort = (): void => request.stop.abort(signal.reason);
    signal.addEventListener("abort", abort);
    try {
      return await new Promise<RoundEnd>((end, fail) => {
        request.round = { progress, end };
        request.ended.then(end, fail);
        request.answer?.(answers?.question ?? { action: "cancel" });
      });
    } finally {
      signal.removeEventListener("abort", abort);
      request.round = undefined;
      if (!request.answer) this.#open.delete(request.id);
    }
  }

  /** An older server's question does not name its call. A guess could put it to the wrong user, so none is made. */
  async ask(question: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult> {
    const [request, ...others] = [...this.#open.values()].filter(({ answer, hasEnded }) => !answer && !hasEnded);
    const round = others.length === 0 ? request?.round : undefined;
    if (!request || !round) {
      throw new Error("The user could not be asked, as the client cannot tell which call this belongs to. Call alone.");
    }
    request.expiry = setTimeout(() => {
      this.#open.delete(request.id);
      request.answer?.({ action: "cancel" });
      request.stop.abort();
    }, LONGEST_HOLD_MS).unref();
    return new Promise((resolve) => {
      const answer = (given: ElicitResult): void => {
        if (request.answer === answer) request.answer = undefined;
        resolve(given);
      };
      request.answer = answer;
      withdrawn.addEventListener("abort", () => answer({ action: "cancel" }));
      round.end({ questions: { question }, place: { held: request.id } });
    });
  }

  #send(server: McpServer, { tool, args, place, answers }: Round): OpenRequest {
    const stop = new AbortController();
    const params = { name: tool.name, arguments: args, inputResponses: answers, requestState: place?.requestState };
    const sending = server.call(stop.signal, (client) =>
      client.callTool(params, {
        signal: stop.signal,
        timeout: NO_TIMEOUT_MS,
        allowInputRequired: true,
        // It has no output schema, so a result that strays from that does not turn a finished call into a failure.
        toolDefinition: tool,
        onprogress: ({ message, progress: done, total }) => request.round?.progress({ message, done, total }),
      }),
    );
    const ended = sending.then(endOf).finally(() => {
      request.hasEnded = true;
    });
    const request: OpenRequest = { id: randomUUID(), stop, ended };
    this.#open.set(request.id, request);
    return request;
  }
}

function endOf(result: CallToolResult): RoundEnd {
  if (!isInputRequiredResult(result)) return { result };
  const questions = Object.entries(result.inputRequests ?? {}).map(([key, request]) => {
    if (isSpecType.ElicitRequest(request)) return [key, request.params];
    throw new Error(
      `The call did not finish: the server asks for "${request?.method}" in a way that is not supported.`,
    );
  });
  return { questions: Object.fromEntries(questions), place: { requestState: result.requestState } };
}
