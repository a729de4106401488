import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import type { ApiFault, SeenMessage } from "../types.ts";
import {
  dataEvent,
  declaredTool,
  deltasOf,
  demand,
  KEEP_ALIVE_COMMENT,
  listAt,
  objectAt,
  type Protocol,
  seenMessage,
  signatureOf,
  stringAt,
} from "./protocol.ts";

const PATH = /\/models\/(.+):streamGenerateContent$/;
const PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator";
const FINISH_REASONS = { stop: "STOP", length: "MAX_TOKENS", refusal: "SAFETY" };
const TOOL_CHOICES: Record<string, string> = { NONE: "none", ANY: "required" };

const isImage = (part: JsonObject): boolean => Boolean(part.inlineData ?? part.fileData);

function plainMessage(role: SeenMessage["role"], parts: JsonObject[]): SeenMessage {
  const said = parts.filter((part) => !part.thought);
  return { ...seenMessage(role, said), images: parts.filter(isImage).length };
}

/** Results carry no ids: they answer the calls of the turn before, by name and in order. */
function readResults(results: JsonObject[], calls: SeenMessage["calls"]): SeenMessage[] {
  demand(
    results.length === calls.length && results.every((result, i) => result.name === calls[i]?.name),
    "Please ensure that the number of function response parts is equal to the number of function call parts",
  );
  return results.map(({ response, parts }, i) => {
    demand(isObject(response), "function_response.response must be an object");
    const text = stringAt(response.output ?? response.error) || JSON.stringify(response);
    return { role: "tool", text, images: listAt(parts, "parts").length, calls: [], callId: calls[i]?.id };
  });
}

function readContents(contents: JsonObject[], signature: string): SeenMessage[] {
  const messages: SeenMessage[] = [];
  let hasUnsignedStep = false;
  for (const content of contents) {
    const parts = listAt(content.parts, "parts");
    demand(parts.length > 0, "contents.parts must not be empty");
    for (const { text, thoughtSignature: given } of parts) {
      demand(text !== "" || given, "contents.parts must not have an empty text parameter");
      demand(!given || given === signature || given === PLACEHOLDER_SIGNATURE, "Corrupted thought signature.");
    }
    const previous = messages.at(-1);
    if (content.role === "model") {
      const callParts = parts.filter((part) => part.functionCall);
      const followsUser = previous && previous.role !== "assistant";
      demand(
        callParts.length === 0 || followsUser,
        "Please ensure that function call turn comes immediately after a user turn",
      );
      if (callParts[0] && !callParts[0].thoughtSignature) hasUnsignedStep = true;
      const calls = callParts.map(({ functionCall }, i) => {
        const { name, args } = objectAt(functionCall);
        return { id: `call_${messages.length}_${i}`, name: stringAt(name), args: objectAt(args) };
      });
      messages.push({ ...plainMessage("assistant", parts), calls });
      continue;
    }
    demand(content.role === "user", "Please use a valid role: user, model.");
    const results = parts.map((part) => part.functionResponse).filter(isObject);
    messages.push(...readResults(results, previous?.calls ?? []));
    if (results.length < parts.length) messages.push(plainMessage("user", parts));
    // Only the steps since the user last spoke need signatures.
    if (results.length === 0) hasUnsignedStep = false;
  }
  demand(!hasUnsignedStep, "Function call is missing a thought_signature in functionCall parts.");
  return messages;
}

export const gemini: Protocol = {
  path: PATH,
  version: "v1beta",
  keyOf: (headers) => headers["x-goog-api-key"] ?? headers.authorization?.replace(/^Bearer /, ""),
  keepAlive: KEEP_ALIVE_COMMENT,
  streamError: dataEvent({ error: { code: 503, message: "The model is overloaded.", status: "UNAVAILABLE" } }),

  read({ body, url }) {
    const model = decodeURIComponent(PATH.exec(url.replace(/\?.*/, ""))?.[1] ?? "");
    const tools = listAt(body.tools, "tools").flatMap((tool) =>
      listAt(tool.functionDeclarations, "functionDeclarations"),
    );
    const { mode, allowedFunctionNames: named } = objectAt(objectAt(body.toolConfig).functionCallingConfig);
    return {
      model,
      system: seenMessage("user", objectAt(body.systemInstruction).parts).text,
      messages: readContents(listAt(body.contents, "contents"), signatureOf("gemini", model)),
      tools: tools.map((tool) => declaredTool(tool.name, tool.parametersJsonSchema)),
      toolChoice: Array.isArray(named) ? stringAt(named[0]) : (TOOL_CHOICES[stringAt(mode)] ?? "auto"),
    };
  },

  write({ text, reasoning, calls, finish, usage }, { model }) {
    const chunk = (parts: JsonObject[], finishReason?: string, usageMetadata?: JsonObject): string =>
      dataEvent({ candidates: [{ index: 0, content: { role: "model", parts }, finishReason }], usageMetadata });
    const callParts = calls.map(({ id, name, args }, i) => ({
      functionCall: { id, name, args: parseJson(args || "{}") },
      thoughtSignature: i === 0 ? signatureOf("gemini", model) : undefined,
    }));
    // Gemini sends arguments as an object, so it drops a reply's calls when one of them is broken.
    const isMalformed = callParts.some((part) => !isObject(part.functionCall.args));
    return {
      content: [
        ...deltasOf(reasoning).map((piece) => chunk([{ text: piece, thought: true }])),
        ...deltasOf(text).map((piece) => chunk([{ text: piece }])),
        ...(isMalformed ? [] : callParts.map((part) => chunk([part]))),
      ],
      ending: [
        chunk([{ text: "" }], isMalformed && finish === "stop" ? "MALFORMED_FUNCTION_CALL" : FINISH_REASONS[finish], {
          promptTokenCount: usage.input + usage.cacheRead,
          cachedContentTokenCount: usage.cacheRead,
          candidatesTokenCount: usage.output,
        }),
      ],
    };
  },

  error(fault, model, { tokens, window }) {
    if (fault.fault === "contentPolicy") return { status: 200, body: { promptFeedback: { blockReason: "SAFETY" } } };
    const invalid = "INVALID_ARGUMENT";
    const tooLong = `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`;
    const errors: Record<
      Exclude<ApiFault["fault"], "contentPolicy">,
      [code: number, status: string, message: string]
    > = {
      rateLimit: [429, "RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."],
      overloaded: [503, "UNAVAILABLE", "The model is overloaded. Please try again later."],
      serverError: [500, "INTERNAL", "An internal error has occurred."],
      auth: [400, invalid, "API key not valid. Please pass a valid API key."],
      billing: [403, "PERMISSION_DENIED", "This API method requires billing to be enabled."],
      modelNotFound: [404, "NOT_FOUND", `models/${model} is not found for API version v1beta.`],
      badRequest: [400, invalid, "message" in fault ? fault.message : ""],
      overflow: [400, invalid, tooLong],
    };
    const [code, status, message] = errors[fault.fault];
    const waitMs = fault.fault === "rateLimit" ? fault.retryAfterMs : undefined;
    const details =
      waitMs === undefined
        ? undefined
        : [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: `${waitMs / 1000}s` }];
    return { status: code, body: { error: { code, message, status, details } } };
  },
};
