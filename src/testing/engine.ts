// Turns a request into a response, as a value. A socket and a transport each play that value in their own way.
import { KeelsonError, messageOf } from "../core/errors.ts";
import { isObject, parseJson } from "../core/json.ts";
import type { Api, ProviderConfig } from "../providers/types.ts";
import { faults, replyOf } from "./faults.ts";
import { anthropic } from "./protocols/anthropic.ts";
import { gemini } from "./protocols/gemini.ts";
import { openAiChat } from "./protocols/openai-chat.ts";
import { openAiResponses } from "./protocols/openai-responses.ts";
import { type Answer, dataEvent, demand, type Protocol, Rejection } from "./protocols/protocol.ts";
import type { Response } from "./response.ts";
import { checkPrompt, checkUnicode, countPromptTokens, countTokens, promptText } from "./rules.ts";
import type { ApiFault, Fault, Scripted, ScriptedReply, ScriptedRequest, ScriptOptions, Turn } from "./types.ts";

const PROTOCOLS: Record<Api, Protocol> = {
  "openai-chat": openAiChat,
  "openai-responses": openAiResponses,
  anthropic,
  gemini,
};
const APIS = Object.keys(PROTOCOLS) as Api[];
const MODEL_ID = "model";
const DEFAULT_KEY = "scripted-key";
const DEFAULT_WINDOW = 200_000;
const STREAM_HEADERS = { "content-type": "text/event-stream" };

export class ScriptEngine {
  readonly #options: ScriptOptions;
  readonly #window: number;
  readonly #requests: ScriptedRequest[] = [];
  #accepted = 0;

  constructor(options: ScriptOptions) {
    if (!Array.isArray(options?.script) && typeof options?.script !== "function") {
      throw new KeelsonError("usage", "`script` must be a list of turns, or a function from a request to a turn.");
    }
    if (options.api && !APIS.includes(options.api)) {
      throw new KeelsonError("usage", `Unknown api "${options.api}". Use one of ${APIS.join(", ")}.`);
    }
    this.#options = options;
    this.#window = options.contextWindow ?? DEFAULT_WINDOW;
  }

  /** How a runner reaches this script when it is served at `origin`. */
  describe(origin: string): Scripted {
    const { api = "openai-chat", name = "scripted", keys = [DEFAULT_KEY], hideWindow, cost } = this.#options;
    const url = `${origin}/${PROTOCOLS[api].version}`;
    const model = `${name}/${MODEL_ID}`;
    const facts = { ...(!hideWindow && { contextWindow: this.#window }), ...(cost && { cost }) };
    const providerConfig: ProviderConfig = { api, baseUrl: url, keys: [...keys], models: { [MODEL_ID]: facts } };
    const config = { model, providers: { [name]: providerConfig } };
    return { config, providerConfig, model, url, requests: this.#requests };
  }

  async respond(url: string, headers: Record<string, string>, json: string): Promise<Response> {
    const path = url.replace(/\?.*/, "");
    const api = APIS.find((name) => PROTOCOLS[name].path.test(path));
    if (!api) return plainResponse(404, { error: { message: `No protocol is served at ${path}` } });
    const request = blankRequest(api, url, headers, this.#accepted);
    this.#requests.push(request);
    const turn = this.#admit(request, json) ?? (await this.#nextTurn(request));
    if (typeof turn === "object" && "fault" in turn) return this.#fail(turn, request);
    const reply = replyOf(turn);
    const { content, ending } = PROTOCOLS[api].write(answerOf(reply, request), request);
    return streamResponse([...content, ...ending], reply);
  }

  /** Fills in the request from its body, and returns the fault that it earns, if any. */
  #admit(request: ScriptedRequest, json: string): Fault | undefined {
    try {
      const body = parseJson(json);
      demand(isObject(body), "The request body is not a JSON object");
      request.body = body;
      Object.assign(request, PROTOCOLS[request.api].read(request));
      request.text = promptText(request);
      request.tokens = countPromptTokens(request.text, request.messages, body.tools);
      checkUnicode(json, body);
      checkPrompt(request);
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      request.rejected = error.message;
      return faults.badRequest(error.message);
    }
    const { keys } = this.#options;
    if (keys?.length && !keys.includes(request.key ?? "")) {
      request.rejected = "The key is not one of this provider's keys";
      return faults.auth();
    }
    if (request.tokens <= this.#window) return undefined;
    request.rejected = `The prompt overflows the context window: ${request.tokens} tokens > ${this.#window}`;
    return faults.overflow();
  }

  /** A script that fails says so through the provider, where the run's `message` will show it. */
  async #nextTurn(request: ScriptedRequest): Promise<Turn> {
    const { script } = this.#options;
    const index = this.#accepted++;
    try {
      const turn = typeof script === "function" ? await script(request) : script[index];
      return turn ?? faults.badRequest(`The script has no turn for request ${index + 1}. Add one.`);
    } catch (error) {
      return faults.badRequest(`The script threw: ${messageOf(error)}`);
    }
  }

  #fail(fault: Fault, request: ScriptedRequest): Response {
    if (fault.fault === "reset") return { status: 0, headers: {}, events: [], ending: "reset" };
    if (fault.fault === "http") return plainResponse(fault.status, fault.body, fault.headers);
    if (!("reply" in fault)) return this.#apiError(fault, request);
    const protocol = PROTOCOLS[request.api];
    const { content } = protocol.write(answerOf(fault.reply, request), request);
    switch (fault.fault) {
      case "cut":
        return streamResponse(content, fault.reply);
      case "streamError":
        return streamResponse([...content, protocol.streamError], fault.reply);
      case "stall":
        return { ...streamResponse(content, fault.reply), ending: "hang" };
      case "keepAlives":
        return { ...streamResponse([protocol.keepAlive], fault.reply), ending: "repeat" };
    }
  }

  #apiError(fault: ApiFault, { api, model, tokens }: ScriptedRequest): Response {
    const overflow = { tokens: Math.max(tokens, this.#window + 1), window: this.#window };
    const { status, body, headers } = PROTOCOLS[api].error(fault, model, overflow);
    return status === 200 ? streamResponse([dataEvent(body)], {}) : plainResponse(status, body, headers);
  }
}

function blankRequest(api: Api, url: string, headers: Record<string, string>, index: number): ScriptedRequest {
  const prompt = { model: "", system: "", messages: [], tools: [], toolChoice: "auto" };
  return { index, api, url, headers, key: PROTOCOLS[api].keyOf(headers), text: "", tokens: 0, body: {}, ...prompt };
}

function answerOf(reply: ScriptedReply, request: ScriptedRequest): Answer {
  const { text = "", reasoning = "", finish = "stop" } = reply;
  const calls = (reply.calls ?? []).map(({ id, name, args = {} }, position) => ({
    id,
    freshId: `call_${request.index + 1}_${position + 1}`,
    name,
    args: typeof args === "string" ? args : JSON.stringify(args),
  }));
  const written = countTokens(text + reasoning + calls.map((call) => call.name + call.args).join(""));
  const { cacheRead = 0, input = Math.max(0, request.tokens - cacheRead), output = written } = reply.usage ?? {};
  return { text, reasoning, calls, finish, usage: { input, output, cacheRead } };
}

function streamResponse(events: string[], { delayMs, gapMs }: ScriptedReply): Response {
  return { status: 200, headers: STREAM_HEADERS, events, ending: "end", delayMs, gapMs };
}

function plainResponse(status: number, body: unknown, given: Record<string, string> = {}): Response {
  const isText = typeof body === "string";
  const headers: Record<string, string> = { "content-type": isText ? "text/plain" : "application/json" };
  for (const [name, value] of Object.entries(given)) headers[name.toLowerCase()] = value;
  return { status, headers, events: [isText ? body : JSON.stringify(body)], ending: "end" };
}
