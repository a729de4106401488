// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables
import { expect, test } from "vitest";
import { AGENT, fixture, imported } from "./openclaw.ts";

const LOCAL = { baseUrl: "http://127.0.0.1:9/v1", api: "openai-completions" };
const using = (model, more = {}) => ({ "openclaw.json": { agents: { defaults: { model } }, ...more } });
const profiles = (byId) => ({ [`${AGENT}/auth-profiles.json`]: { version: 1, profiles: byId } });
const apiKey = (provider, key) => ({ type: "api_key", provider, key });

test("carries models, aliases, providers and settings, and lists the rest", async () => {
  const cost = { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 };
  const { config, notCarried, report } = await imported({
    "openclaw.json": {
      meta: { lastTouchedVersion: "2026.6.11" },
      channels: { telegram: {} },
      agents: {
        defaults: {
          model: { primary: "Lab/org/big@lab:work", fallbacks: ["Quick", "sonnet", "bedrock/claude", "nobody"] },
          models: { "lab/small": { alias: "quick", params: { temperature: 0 } }, "anthropic/claude-sonnet-4-6": {} },
          thinkingDefault: "low",
          timeoutSeconds: 600,
          compaction: { keepRecentTokens: 9000, memoryFlush: { enabled: true } },
          heartbeat: {},
        },
      },
      models: {
        providers: {
          lab: {
            ...LOCAL,
            apiKey: "sk-lab-0123456789",
            headers: { "X-Team": "blue" },
            models: [
              { id: "org/big", contextWindow: 128000, maxTokens: 4096, cost },
              { id: "small", contextWindow: "n/a", reasoning: false, cost: { input: 0, output: 0 } },
            ],
          },
          bedrock: { ...LOCAL, api: "bedrock-converse-stream" },
        },
      },
    },
    ...profiles({ "anthropic:default": apiKey("anthropic", "sk-ant-api-0123456789") }),
  });

  expect(config).toEqual({
    model: "lab/org/big",
    fallbacks: ["lab/small", "anthropic/claude-sonnet-4-6"],
    providers: {
      lab: {
        api: "openai-chat",
        baseUrl: LOCAL.baseUrl,
        keys: ["sk-lab-0123456789"],
        headers: { "X-Team": "blue" },
        models: {
          "org/big": { contextWindow: 128000, maxOutputTokens: 4096, thinking: "low", cost: { input: 1, output: 2 } },
          small: { params: { temperature: 0 } },
        },
      },
      anthropic: { keys: ["sk-ant-api-0123456789"], models: { "claude-sonnet-4-6": { thinking: "low" } } },
    },
    limits: { maxDurationMs: 600_000 },
    compaction: { keepRecentTokens: 9000 },
    memory: { enabled: true },
  });
  expect(notCarried).toEqual([
    "model nobody",
    "lab/small: contextWindow",
    "provider bedrock",
    "model bedrock/claude",
    "channels",
    "agents.defaults.heartbeat",
    "model aliases (quick)",
  ]);
  expect(report.warnings).toEqual([]);
});

test("the default agent's own model comes without the shared fallbacks", async () => {
  const list = [
    { id: "ops", model: "vllm/x" },
    { id: "home", default: true, model: "ollama/qwen3:8b" },
  ];
  const defaults = { model: { primary: "vllm/a", fallbacks: ["vllm/b"] } };
  const { config, notCarried } = await imported({ "openclaw.json": { agents: { defaults, list } } });
  expect(config).toEqual({ model: "ollama/qwen3:8b" });
  expect(notCarried).toEqual(["agent ops: model"]);
});

test.each([
  [
    "openai-completions",
    "http://127.0.0.1:9/api",
    { api: "openai-chat", baseUrl: "http://127.0.0.1:9/api/chat/completions" },
  ],
  ["openai-responses", "http://127.0.0.1:9/v1", { api: "openai-responses", baseUrl: "http://127.0.0.1:9/v1" }],
  ["anthropic-messages", "http://127.0.0.1:9", { api: "anthropic", baseUrl: "http://127.0.0.1:9" }],
  ["google-generative-ai", "http://127.0.0.1:9/v1beta", { api: "gemini", baseUrl: "http://127.0.0.1:9/v1beta" }],
  ["ollama", "http://127.0.0.1:9", { api: "openai-chat", preset: "ollama", baseUrl: "http://127.0.0.1:9" }],
])("a provider that speaks %s keeps its endpoint", async (api, baseUrl, expected) => {
  const { config } = await imported(using("lab/m", { models: { providers: { lab: { api, baseUrl } } } }));
  expect(config.providers.lab).toEqual(expected);
});

test("a provider that is built into OpenClaw alone gets its address", async () => {
  const { config } = await imported({
    ...using({ primary: "nvidia/m", fallbacks: ["plugged/m"] }),
    ...profiles({ "nvidia:default": apiKey("nvidia", "nv-0123456789") }),
    [`${AGENT}/models.json`]: { providers: { plugged: { ...LOCAL, apiKey: "marker" } } },
  });
  expect(config.providers).toEqual({
    nvidia: { api: "openai-chat", baseUrl: "https://integrate.api.nvidia.com/v1", keys: ["nv-0123456789"] },
    plugged: { api: "openai-chat", baseUrl: LOCAL.baseUrl },
  });
});

test("keys come from SQLite, the older JSON and other agents, in OpenClaw's order", async () => {
  const auth = { order: { scripted: ["scripted:old", "scripted:manual"] } };
  const { config, notCarried } = await imported({
    ...using("scripted/m", { auth, models: { providers: { scripted: LOCAL } } }),
    [`${AGENT}/openclaw-agent.sqlite`]: fixture("agent.sqlite"),
    [`${AGENT}/openclaw-agent.sqlite-wal`]: fixture("agent.sqlite-wal"),
    ...profiles({
      "scripted:manual": apiKey("scripted", "sk-replaced-since"),
      "scripted:old": apiKey("scripted", " sk-older-0123\n"),
      "scripted:retired": apiKey("scripted", "sk-retired-0123"),
    }),
    "agents/aide/agent/auth.json": { scripted: { type: "api_key", key: "sk-oldest-0123" } },
  });
  expect(config.providers.scripted.keys).toEqual(["sk-older-0123", "sk-cli-test-0123456789", "sk-oldest-0123"]);
  expect(notCarried).toEqual(["auth profile scripted:retired"]);
});

test("references stay references, and values that only OpenClaw would find are copied", async () => {
  const ref = (source, id) => ({ type: "api_key", provider: "openai", keyRef: { source, provider: "vault", id } });
  const secrets = { providers: { vault: { source: "file", path: "~/.openclaw/secrets.json" } } };
  const { config, notCarried, report } = await imported(
    {
      ...using("openai/gpt-5", { secrets, env: { vars: { IN_CONFIG: "sk-in-config" } } }),
      ".env": '# mine\r\nexport IN_DOTENV="sk-in-dotenv"\r\n  \r\n\tGROQ_API_KEY=gsk-in-dotenv\r\n',
      "secrets.json": { "a/b": { key: "sk-in-file" } },
      ...profiles({
        shell: ref("env", "IN_SHELL"),
        dotenv: ref("env", "IN_DOTENV"),
        config: apiKey("openai", "$IN_CONFIG"),
        file: ref("file", "/a~1b/key"),
        unset: ref("env", "UNSET"),
        command: ref("exec", "openai"),
      }),
    },
    { IN_SHELL: "sk-in-shell" },
  );
  expect(config.providers).toEqual({
    openai: { keys: ["${IN_SHELL}", "sk-in-dotenv", "sk-in-config", "sk-in-file"] },
    groq: { keys: ["gsk-in-dotenv"] },
  });
  expect(notCarried).toEqual(["auth profile command", "a key of openai"]);
  expect(report.warnings).toEqual([]);
});

test("sign-ins and expired tokens are listed, and the missing key is named", async () => {
  const { config, notCarried, report } = await imported({
    ...using({ primary: "anthropic/claude", fallbacks: ["openai/gpt-5"] }),
    ...profiles({
      "anthropic:plan": { type: "token", provider: "anthropic", token: "sk-ant-oat01-0123456789" },
      "openai:me": { type: "oauth", provider: "openai", access: "access-0123", refresh: "refresh-0123" },
      "groq:old": { type: "token", provider: "groq", token: "gsk-0123456789", expires: 1 },
    }),
  });
  expect(config).toEqual({ model: "anthropic/claude" });
  expect(notCarried).toEqual([
    "auth profile anthropic:plan",
    "auth profile openai:me",
    "auth profile groq:old",
    "model openai/gpt-5",
  ]);
  expect(report.warnings).toEqual([expect.stringContaining("Set ANTHROPIC_API_KEY")]);
});

test("a key store that cannot be read is listed, and the rest is imported", async () => {
  const { config, report } = await imported({ ...using("vllm/m"), [`${AGENT}/openclaw-agent.sqlite`]: "nonsense" });
  expect(config.model).toBe("vllm/m");
  expect(report.notCarried).toMatchObject([{ why: "It cannot be read: it is not a SQLite database." }]);
});

test("includes are merged, however the files were saved", async () => {
  const { config } = await imported({
    "openclaw.json": Buffer.from(
      "\ufeff// mine\r\n{ agents: { $include: ['./a.json5', './parts/b.json5'], }, }\r\n",
      "utf16le",
    ),
    "a.json5": "{ defaults: { model: { primary: 'vllm/a', fallbacks: ['vllm/b'] } } }",
    "parts/b.json5": "\ufeff{ defaults: { model: { primary: ' vllm/c ' } } }",
  });
  expect(config).toEqual({ model: "vllm/c", fallbacks: ["vllm/b"] });
});

test.each([
  ["{ agents: ", /openclaw\.json: bad syntax at line 1/],
  ["{ $include: './openclaw.json' }", /goes in a circle/],
  ["{ $include: './gone.json' }", /gone\.json: there is no such file/],
  ["[1]", /must hold one object/],
])("the config %s is refused with its cause", async (text, cause) => {
  await expect(imported({ "openclaw.json": text })).rejects.toThrow(cause);
});
