// Tries each model with each of its keys, once, with no retries and no effect on stored cooldowns.
import { classifyProviderError, type ProviderErrorReason } from "@keelson/policy";
import type { Settings } from "../../config/types.ts";
import { textContent } from "../../core/messages.ts";
import { callModel } from "../../providers/call.ts";
import { loadFacts } from "../../providers/catalogue/facts.ts";
import { askForWindow } from "../../providers/catalogue/local-window.ts";
import { resolveModel, speaking } from "../../providers/models.ts";
import type { Model, ModelRequest, Transport } from "../../providers/types.ts";
import { count, duration, oneLine } from "../terminal/format.ts";
import type { Check } from "./checks.ts";

const PROBE_MS = 30_000;
const LOCAL_PROBE_MS = 120_000;

/** A model that takes no tools is of no use to an agent, so the probe offers one. */
const TOOLS = [{ name: "wait", description: "Not needed here.", parameters: { type: "object", properties: {} } }];

const FINDINGS: Partial<Record<ProviderErrorReason, [Check["level"], string]>> = {
  auth: ["fail", "Replace the key."],
  billing: ["fail", "Add credit to the account, or replace the key."],
  model_not_found: ["fail", "Check the model's id, and that this account may use it."],
  timeout: ["fail", "Check the baseUrl, that the server is up, and any proxy."],
  overloaded: ["fail", "Try again later."],
  server_error: ["fail", "Check the baseUrl, or try again later."],
  rate_limit: ["warn", "The key is accepted. A run would wait or take another."],
  unsupported_parameter: ["warn", "A run would change the parameter and go on."],
};

async function probe(model: Model, key: string | undefined, transport: Transport): Promise<Omit<Check, "subject">> {
  const request: ModelRequest = {
    model,
    key,
    origin: model.ref,
    messages: [{ role: "user", content: textContent("Reply with the one word OK.") }],
    tools: TOOLS,
    thinking: model.thinking,
    maxOutputTokens: (await loadFacts(model)).maxOutputTokens,
    cacheKey: "doctor",
    portable: false,
    conversation: {},
  };
  const limitMs = model.idleMs ?? (model.provider.local ? LOCAL_PROBE_MS : PROBE_MS);
  const startedAt = Date.now();
  // The first content proves the point, and the rest would only cost money.
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort("silent"), limitMs);
  const heard = (): void => stop.abort("heard");
  const observer = { signal: stop.signal, onText: heard, onReasoning: heard, onProgress: heard };
  const outcome = await callModel(request, observer, transport);
  clearTimeout(timer);

  if (stop.signal.reason === "heard") return { level: "ok", detail: `answered in ${duration(Date.now() - startedAt)}` };
  if (stop.signal.aborted) return { level: "fail", detail: `no answer in ${duration(limitMs)}. Check the server.` };
  if ("reply" in outcome) return { level: "warn", detail: "answered with no content. A run would ask again." };
  const { reason, message } = classifyProviderError(outcome.error);
  const mayLackResponses = model.provider.apiIsGuess && (reason === "model_not_found" || reason === "bad_request");
  const overChat = speaking(model, "openai-chat");
  if (mayLackResponses && overChat !== model) return probe(overChat, key, transport);
  const [level, cure] = FINDINGS[reason] ?? ["fail", "Check the provider's api and the model's options."];
  return { level, reason, detail: `${reason}: ${oneLine(message, 300).replace(/\.$/, "")}. ${cure}` };
}

async function checkFacts(model: Model, settings: Settings, transport: Transport): Promise<Check> {
  await askForWindow(model, transport);
  const { contextWindow, costOf } = await loadFacts(model);
  const place = `providers.${model.provider.name}.models`;
  const window = contextWindow
    ? `a window of ${count(contextWindow, "token")}`
    : `the window is unknown until it overflows (set contextWindow in ${place})`;
  const price = costOf ? "the price is known" : `no price is known (set cost in ${place})`;
  const needsPrice = !costOf && settings.limits.maxCostUsd !== null;
  const detail = `${window}; ${price}${needsPrice ? ", and limits.maxCostUsd needs one" : ""}`;
  return { subject: model.ref, level: needsPrice ? "fail" : contextWindow ? "ok" : "warn", detail };
}

/** The checks start together, and are listed in the order of the chain. */
export function checkModels(settings: Settings, transport: Transport): Promise<Check>[] {
  const refs = new Set([settings.model, ...settings.fallbacks, settings.compaction.model]);
  return [...refs].flatMap((ref) => {
    if (!ref) return [];
    const found = resolveModel(ref, settings.providers);
    const model = { ...found, idleMs: found.idleMs ?? settings.timeouts.idleMs ?? undefined };
    const keys = model.provider.keys.filter((key) => typeof key === "string");
    const probes = (keys.length > 0 ? keys : [undefined]).map(async (key, index) => ({
      subject: key === undefined ? `${ref}, no key` : `${ref}, key ${index + 1}`,
      ...(await probe(model, key, transport)),
    }));
    return [checkFacts(model, settings, transport), ...probes];
  });
}
