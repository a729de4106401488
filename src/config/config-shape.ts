// Every key of the config, and its default.

import { DEFAULT_RETRY_BUDGETS } from "@keelson/policy";
import { isObject, type JsonObject } from "../core/json.ts";
import { parseRule, RULE_FORM, type Rules, type SandboxSettings } from "../core/permissions.ts";
import type { ModelConfig, Price, ProviderConfig } from "../providers/types.ts";
import { tokenCaller } from "./caller-shape.ts";
import { budgets, rateLimit } from "./limits-shape.ts";
import { mcpServerShape } from "./mcp-shape.ts";
import { cleanKey, cleanUrl, unwrap } from "./pasted.ts";
import { retries } from "./retries-shape.ts";
import { limits, modelRef, thinking, timeouts } from "./run-shape.ts";
import * as is from "./shape.ts";
import type { CompactionSettings, Config, GatewaySettings, Settings } from "./types.ts";

export const DEFAULT_SECTIONS = {
  timeouts: {
    idleMs: null,
    toolMs: 600_000,
    compactionMs: 180_000,
    graceMs: 30_000,
    approvalMs: null,
    storeMs: 10_000,
  },
  limits: { maxSteps: 500, maxTokens: null, maxCostUsd: null, maxDurationMs: null },
  retries: DEFAULT_RETRY_BUDGETS,
  compaction: { model: null, keepRecentTokens: 20_000, reserveTokens: 16_384 },
  memory: { enabled: false },
  tools: { approval: "ask" },
  lanes: { main: 64, subagent: 8 },
  queue: { maxPerSession: 1000 },
  telemetry: { enabled: true, captureContent: false },
  gateway: {
    allowedHosts: [],
    corsOrigins: [],
    maxBodyBytes: 10 * 1024 * 1024,
    maxQueuedRuns: 10_000,
    retentionDays: null,
    drainMs: 30_000,
    webhook: null,
  },
} satisfies Partial<Settings>;

const url = is.cleaned('an http or https URL, such as "http://127.0.0.1:8080/v1"', cleanUrl);
const apiKey = is.cleaned("a key of plain ASCII characters: copy it again from the provider", cleanKey);
const word = is.cleaned("text that is not empty", (text) => unwrap(text) || undefined);
const headers = is.named(
  is.cleaned("one line of Latin text", (text) => (/^[\t -~\xa0-\xff]*$/.test(text.trim()) ? text.trim() : undefined)),
);

const price = is.object<Price>(
  () => ({ input: is.number(0), output: is.number(0), cacheRead: is.number(0), cacheWrite: is.number(0) }),
  { required: ["input", "output"] },
);

const model = is.object<ModelConfig>(
  () => ({
    contextWindow: is.about("Tokens that the model can hold.", is.integer(1)),
    maxOutputTokens: is.about("The most tokens in one reply.", is.integer(1)),
    thinking: is.about("How hard the model thinks.", thinking),
    idleMs: is.about("Replaces timeouts.idleMs for this model.", is.integer(1)),
    cost: is.about("The price, in dollars per million tokens.", price),
    rateLimit,
    pdf: is.about("Whether it takes PDFs as they are. If not, it gets their text.", is.boolean),
    params: is.about("Merged into the body of each request. A null removes that field.", is.anyObject),
  }),
  { aliases: { maxTokens: "maxOutputTokens", price: "cost", temperature: "params.temperature" } },
);

const provider = is.object<ProviderConfig>(
  () => ({
    preset: is.about("The preset to start from. Defaults to the one with the provider's name.", word),
    api: is.about("The wire protocol.", is.oneOf("openai-chat", "openai-responses", "anthropic", "gemini")),
    baseUrl: is.about("The server's address, with its version segment, such as /v1.", url),
    keys: is.about(
      "API keys, tried in order. They replace the preset's variable.",
      is.list(is.either(apiKey, is.libraryFunction, (value) => typeof value === "function")),
    ),
    region: is.about("The cloud region, for bedrock and vertex.", word),
    project: is.about("The Google Cloud project, for vertex.", word),
    entra: is.about("For azure: signs in with Microsoft Entra when there is no key.", is.boolean),
    headers: is.about("Added to each request.", headers),
    models: is.about("By model id, what Keelson does not know of a model or has wrong.", is.named(model)),
    rateLimit,
    sign: is.libraryFunction,
    adapter: is.libraryFunction,
  }),
  { aliases: { apiKey: "keys", token: "keys", url: "baseUrl", endpoint: "baseUrl", type: "api", location: "region" } },
);

const compaction = is.object<CompactionSettings>(() => ({
  model: is.about("A cheaper model for summaries.", is.orNull(modelRef)),
  keepRecentTokens: is.about("Recent history that is kept whole.", is.integer(0)),
  reserveTokens: is.about("Room that is kept free in the window.", is.integer(0)),
}));

const webhook = is.object<GatewaySettings["webhook"] & object>(() => ({ url, secret: word }), {
  required: ["url", "secret"],
});
const gateway = is.object<GatewaySettings>(() => ({
  allowedHosts: is.about("Host names accepted beside loopback and the bound address.", is.list(word)),
  corsOrigins: is.about("Origins that get CORS headers.", is.list(word)),
  maxBodyBytes: is.about("The largest body of a request.", is.integer(1)),
  maxQueuedRuns: is.about("The most runs that may be queued or running.", is.integer(1)),
  retentionDays: is.about("Sessions untouched for this long are deleted.", is.orNull(is.number(0))),
  drainMs: is.about("How long SIGTERM waits for running runs.", is.integer(0)),
  webhook: is.about("An address that is called when a stored run ends or pauses.", is.orNull(webhook)),
  tokens: is.about("Callers other than the operator, each with its own token and permissions.", is.list(tokenCaller)),
  models: is.about('Maps the model names that clients send, such as "claude-*", to names here.', is.named(word)),
}));

const ruleList = is.list(is.cleaned(RULE_FORM, (text) => parseRule(unwrap(text))?.text));
const rules = is.object<Rules>(
  () => ({
    allow: is.about("Calls that run without asking.", ruleList),
    ask: is.about("Calls that need approval.", ruleList),
    deny: is.about("Calls that never run.", ruleList),
  }),
  { aliases: { forbid: "deny" } },
);
const sandbox = is.object<SandboxSettings>(() => ({
  writable: is.about("Folders that commands may write in, beside the workspace.", is.list(word)),
  network: is.about("Lets commands use the network.", is.boolean),
}));

export const configShape = is.object<Config>(
  () => ({
    $schema: is.text,
    model: is.about(
      "The model, as provider/model. Defaults to a model of the first provider that has a key.",
      modelRef,
    ),
    fallbacks: is.about("Models to move to when that one fails, in order.", is.list(modelRef)),
    providers: is.named(provider),
    system: is.about("The system prompt.", is.text),
    timeouts,
    limits: is.about("For each run; null means no limit.", limits),
    budgets,
    retries: is.about("Every cap and wait of the recovery table.", retries),
    compaction,
    memory: is.object<Settings["memory"]>(() => ({
      enabled: is.about("Has the model write notes for later runs before each compaction.", is.boolean),
    })),
    tools: is.object<Settings["tools"]>(() => ({
      approval: is.about("What happens to a call that needs approval.", is.oneOf("ask", "allow", "deny")),
      builtins: is.about("false takes the built-in tools out of the command line and the gateway.", is.boolean),
      rules: is.about("deny beats ask, which beats allow, which beats approval.", rules),
      sandbox: is.about("Runs the built-in tools in the system's sandbox.", is.either(is.boolean, sandbox, isObject)),
    })),
    mcpServers: is.named(mcpServerShape({ url, word, headers })),
    plugins: is.about("Modules whose default export is { tools?, hooks?, agents? }.", is.list(word)),
    lanes: is.about(
      "By lane, how many runs may work at once. Child runs use the lane subagent.",
      is.named(is.integer(1)),
    ),
    queue: is.object<Settings["queue"]>(() => ({
      maxPerSession: is.about("Messages that may wait on one session.", is.integer(1)),
    })),
    telemetry: is.object<Settings["telemetry"]>(() => ({
      enabled: is.about("Makes spans when an OpenTelemetry SDK is registered.", is.boolean),
      captureContent: is.about("Puts prompts and replies in the spans.", is.boolean),
    })),
    gateway,
  }),
  {
    aliases: {
      apiKey: "providers.NAME.keys",
      baseUrl: "providers.NAME.baseUrl",
      instructions: "system",
      mcp: "mcpServers",
      servers: "mcpServers",
      mcp_servers: "mcpServers",
    },
  },
);

let properties: unknown;

/** A released constant that few programs read, so its `properties` are made at the first look. */
export const configJsonSchema: JsonObject = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "Keelson config",
  type: "object",
  get properties() {
    properties ??= configShape.json().properties;
    return properties;
  },
  set properties(changed) {
    properties = changed;
  },
  additionalProperties: false,
};
