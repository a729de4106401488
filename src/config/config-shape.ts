// Every key of the config, and its default.

import { DEFAULT_RETRY_BUDGETS } from "@keelson/policy";
import { isObject, type JsonObject } from "../core/json.ts";
import { parseRule, RULE_FORM, type Rules, type SandboxSettings } from "../core/permissions.ts";
import type { ModelConfig, Price, ProviderConfig } from "../providers/types.ts";
import { tokenCaller } from "./caller-shape.ts";
import { budgets, rateLimit } from "./limits-shape.ts";
import { mcpServerShape } from "./mcp-shape.ts";
import { cleanKey, cleanUrl, unwrap } from "./pasted.ts";
import { limits, modelRef, retries, thinking, timeouts } from "./run-shape.ts";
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
  { input: is.number(0), output: is.number(0), cacheRead: is.number(0), cacheWrite: is.number(0) },
  { required: ["input", "output"] },
);

const model = is.object<ModelConfig>(
  {
    contextWindow: is.about("Tokens that the model can hold.", is.integer(1)),
    maxOutputTokens: is.about("Tokens in one reply.", is.integer(1)),
    thinking,
    idleMs: is.about("Time with no content from this model.", is.integer(1)),
    cost: is.about("Dollars per million tokens.", price),
    rateLimit,
    pdf: is.about("Whether it takes PDFs as they are. If not, it gets their text.", is.boolean),
    params: is.about("Merged into the body of each request.", is.anyObject),
  },
  { aliases: { maxTokens: "maxOutputTokens", price: "cost", temperature: "params.temperature" } },
);

const provider = is.object<ProviderConfig>(
  {
    preset: is.about("The preset to start from. Defaults to the one with the provider's name.", word),
    api: is.about("The wire protocol.", is.oneOf("openai-chat", "openai-responses", "anthropic", "gemini")),
    baseUrl: is.about("With the version segment, such as /v1.", url),
    keys: is.about(
      "Tried in order. They replace the keys in the environment.",
      is.list(is.either(apiKey, is.libraryFunction, (value) => typeof value === "function")),
    ),
    region: is.about("For bedrock and vertex.", word),
    project: is.about("For vertex.", word),
    entra: is.about("For azure: signs in with Microsoft Entra when there is no key.", is.boolean),
    headers: is.about("Added to each request.", headers),
    models: is.about("By model id, what the catalogue lacks or has wrong.", is.named(model)),
    rateLimit,
    sign: is.libraryFunction,
    adapter: is.libraryFunction,
  },
  { aliases: { apiKey: "keys", token: "keys", url: "baseUrl", endpoint: "baseUrl", type: "api", location: "region" } },
);

const compaction = is.object<CompactionSettings>({
  model: is.about("A cheaper model for summaries.", is.orNull(modelRef)),
  keepRecentTokens: is.about("Recent history that is kept whole.", is.integer(0)),
  reserveTokens: is.about("Room that is kept free in the window.", is.integer(0)),
});

const webhook = is.object<GatewaySettings["webhook"] & object>({ url, secret: word }, { required: ["url", "secret"] });
const gateway = is.object<GatewaySettings>({
  allowedHosts: is.about("Host names accepted beside loopback and the bound address.", is.list(word)),
  corsOrigins: is.about("Origins that get CORS headers.", is.list(word)),
  maxBodyBytes: is.integer(1),
  maxQueuedRuns: is.about("Runs that are accepted and not yet ended.", is.integer(1)),
  retentionDays: is.about("Sessions untouched for this long are deleted.", is.orNull(is.number(0))),
  drainMs: is.about("How long SIGTERM waits for running runs.", is.integer(0)),
  webhook: is.about("Told of each run that ends.", is.orNull(webhook)),
  tokens: is.about("Callers beside the operator, each with its own token.", is.list(tokenCaller)),
  models: is.about('From the model names that clients send, such as "claude-*", to ours.', is.named(word)),
});

const ruleList = is.list(is.cleaned(RULE_FORM, (text) => parseRule(unwrap(text))?.text));
const rules = is.object<Rules>({ allow: ruleList, ask: ruleList, deny: ruleList }, { aliases: { forbid: "deny" } });
const sandbox = is.object<SandboxSettings>({
  writable: is.about("Folders that commands may write in, beside the workspace.", is.list(word)),
  network: is.about("Lets commands use the network.", is.boolean),
});

export const configShape = is.object<Config>(
  {
    $schema: is.text,
    model: is.about("provider/model. Defaults to a model of the first provider that has a key.", modelRef),
    fallbacks: is.about("Models to move to, in order.", is.list(modelRef)),
    providers: is.named(provider),
    system: is.about("The system prompt.", is.text),
    timeouts,
    limits: is.about("For each run; null means no limit.", limits),
    budgets,
    retries: is.about("Every cap and wait of the recovery table.", retries),
    compaction,
    memory: is.object<Settings["memory"]>({
      enabled: is.about("Saves durable notes before each compaction.", is.boolean),
    }),
    tools: is.object<Settings["tools"]>({
      approval: is.about("For tools that need approval.", is.oneOf("ask", "allow", "deny")),
      builtins: is.about("false takes the built-in tools out of the command line and the gateway.", is.boolean),
      rules: is.about("deny beats ask, which beats allow, which beats approval.", rules),
      sandbox: is.about("Runs the built-in tools in the system's sandbox.", is.either(is.boolean, sandbox, isObject)),
    }),
    mcpServers: is.named(mcpServerShape({ url, word, headers })),
    plugins: is.about("Modules whose default export is { tools?, hooks? }.", is.list(word)),
    lanes: is.about("By lane, the runs that may go on at once.", is.named(is.integer(1))),
    queue: is.object<Settings["queue"]>({
      maxPerSession: is.about("Messages that may wait on one session.", is.integer(1)),
    }),
    telemetry: is.object<Settings["telemetry"]>({
      enabled: is.about("Makes spans when an OpenTelemetry SDK is registered.", is.boolean),
      captureContent: is.about("Puts prompts and replies in the spans.", is.boolean),
    }),
    gateway,
  },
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

export const configJsonSchema: JsonObject = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "Keelson config",
  ...configShape.json,
};
