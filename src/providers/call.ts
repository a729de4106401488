import type { ProviderError } from "@keelson/policy";
import { messageOf } from "../core/errors.ts";
import { isObject, parseJson } from "../core/json.ts";
import { onDemand, preloadable } from "../core/on-demand.ts";
import { loadProtocol } from "./load-protocol.ts";
import { signsIn } from "./presets.ts";
import type { Protocol } from "./protocol.ts";
import { bodyFields, renderBody } from "./request/body.ts";
import { isClientField } from "./request/client.ts";
import { mergeHeaders } from "./request/headers.ts";
import { restoreArguments } from "./request/parameter-names.ts";
import { holdsParameter, leafOf } from "./request/parameters.ts";
import { CUT, ResponseReader } from "./response/response.ts";
import { thrown } from "./response/thrown.ts";
import type { HttpRequest, ModelRequest, Outcome, Provider, Reply, StreamObserver, Transport } from "./types.ts";

const loadAdapters = preloadable(() => import("./custom-adapter.ts"));
const loadSignIn = onDemand(() => import("./clouds/sign-in.ts"));

const COMMON_HEADERS = {
  "content-type": "application/json",
  accept: "text/event-stream",
  "accept-encoding": "identity",
  "user-agent": "keelson",
};
const SENDABLE_KEY = /^\s*[ -~]*\s*$/;
/** Fields of messages and tools that an adapter leaves out once a provider has refused them. */
const INNER_FIELDS = new Set([
  "cache_control",
  "eager_input_streaming",
  "reasoning_content",
  "reasoning_details",
  "strict",
]);

/** One attempt. It never throws, retries or times out: a failure is an outcome, and `observer.signal` ends it. */
export async function callModel(
  request: ModelRequest,
  observer: StreamObserver,
  transport: Transport,
): Promise<Outcome> {
  const { adapter } = request.model.provider;
  try {
    if (adapter) return await (await loadAdapters()).callAdapter(adapter, request, observer);
    return await callProtocol(await loadProtocol(request.model), request, observer, transport);
  } catch (error) {
    return { error: thrown(error) };
  }
}

/** Whether the request's body holds a parameter, and so whether changing that parameter would change the request. */
export async function sendsParameter(request: ModelRequest, name: string): Promise<boolean> {
  const { adapter } = request.model.provider;
  if (adapter) return request.parameters?.[name] !== null;
  const protocol = await loadProtocol(request.model);
  if (holdsParameter(bodyFields(protocol, request), name)) return true;
  const isInner = INNER_FIELDS.has(leafOf(name)) || isClientField(request, leafOf(name));
  return isInner && Buffer.concat(renderBody(protocol, request)).includes(`"${leafOf(name)}":`);
}

async function callProtocol(
  protocol: Protocol,
  request: ModelRequest,
  observer: StreamObserver,
  transport: Transport,
): Promise<Outcome> {
  const { provider } = request.model;
  if (!SENDABLE_KEY.test(request.key ?? "")) {
    return { error: { status: 401, body: "Invalid API key: it holds a character that no key has. Copy it again." } };
  }

  let http: HttpRequest;
  try {
    const headers = mergeHeaders(COMMON_HEADERS, protocol.headers(request), provider.headers);
    http = { url: protocol.url(request), headers, body: renderBody(protocol, request), signal: observer.signal };
  } catch (error) {
    return { error: { status: 400, body: `The request could not be written: ${messageOf(error)}` } };
  }
  if (provider.sign) http.headers = await signedHeaders(provider, http);
  const needsSignIn = !request.key && !http.headers.authorization && signsIn(provider);
  const admission = needsSignIn ? await (await loadSignIn()).signIn(request.model, http) : undefined;
  if (admission && "error" in admission) return admission;
  if (admission) http.headers = mergeHeaders(http.headers, admission.headers);

  const outcome = await exchange(protocol, http, observer, transport);
  if (admission && "error" in outcome) outcome.error = withoutTokens(outcome.error, admission.headers);
  if ("reply" in outcome) restoreArguments(request, outcome.reply);
  if ("reply" in outcome && outcome.reply.finish === "stop" && outcome.usage) {
    // Gateways of every protocol lose the reason of a reply that met the output limit.
    const metLimit = outcome.usage.output === request.maxOutputTokens && !endsWhole(outcome.reply);
    if (metLimit || protocol.hidesCut?.(request, outcome.usage)) outcome.reply.finish = "length";
  }
  return outcome;
}

/** A reply that ends a sentence or a call bears its provider out, though it took every token. */
function endsWhole({ content }: Reply): boolean {
  const last = content.at(-1);
  if (last?.type === "toolCall") return isObject(parseJson(last.arguments));
  return last?.type === "text" && /[^\d.][.!?。]$/.test(last.text.slice(-2));
}

async function exchange(
  protocol: Protocol,
  http: HttpRequest,
  observer: StreamObserver,
  transport: Transport,
): Promise<Outcome> {
  // Made late and let go early: what lives through the wait is kept by the garbage collector far longer.
  let response: ResponseReader | undefined;
  let unframe: ((chunk: Uint8Array) => Uint8Array) | undefined;
  let fault: ProviderError | undefined;
  const onChunks = (chunks: readonly Uint8Array[]): boolean =>
    response?.onChunks(unframe ? chunks.map(unframe) : chunks) ?? false;
  try {
    await transport(http, {
      onResponse(status, headers) {
        observer.onHeaders?.(headers);
        response = new ResponseReader(status, headers, protocol.createReader(observer));
        if (String(headers["content-type"]).includes("amazon.eventstream")) unframe = protocol.createUnframer?.();
      },
      onData: (chunk) => onChunks([chunk]),
      onChunks,
    });
  } catch (error) {
    fault = thrown(error);
  }
  const outcome = response?.outcome(fault) ?? { error: fault ?? CUT };
  response = undefined;
  return outcome;
}

/** No config holds these secrets, and AWS quotes the session's token when it refuses a signature. */
function withoutTokens(error: ProviderError, headers: Record<string, string>): ProviderError {
  const tokens = [headers.authorization?.split(" ").at(-1), headers["x-amz-security-token"]];
  let { body } = error;
  for (const token of tokens) if (token && typeof body === "string") body = body.replaceAll(token, "[redacted]");
  return { ...error, body };
}

async function signedHeaders(
  provider: Provider,
  { url, headers, body, signal }: HttpRequest,
): Promise<Record<string, string>> {
  const signable = { method: "POST" as const, url, headers, body: Buffer.concat(body).toString() };
  const added = await (await loadAdapters()).untilAborted(() => provider.sign?.(signable), signal);
  return mergeHeaders(signable.headers, isObject(added) ? added : undefined);
}
