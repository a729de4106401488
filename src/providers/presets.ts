import type { Api, Provider, ProviderConfig } from "./types.ts";

/** Where a server departs from its protocol. Most concern Chat Completions, which has the most imitators. */
export interface Quirks {
  /** The header that takes the key, in place of a bearer token. */
  keyHeader?: string;
  /** The wire names of options that the server spells in its own way. */
  renames?: Record<string, string>;
  /** Fields that the server refuses. */
  omits?: string[];
  /** Takes `prompt_cache_key`. */
  cacheKey?: boolean;
  /** Passes Anthropic's cache marks on to Claude. */
  cacheMarks?: boolean;
  /** How a thinking level is sent. The default is `effort`. */
  thinking?: "effort" | "nested_effort" | "switch" | "flag" | "template";
  /** Earlier assistant messages must all have `reasoning_content`, or none may. */
  reasoningContent?: "required" | "refused";
  /** Call ids have nine letters and digits, and a user message may not follow a tool message. */
  strictHistory?: boolean;
  /** The limits of tool choice. */
  toolChoice?: "ignored" | "auto_only" | "unnamed" | "auto_when_thinking";
  /** Takes PDFs over Chat Completions. */
  pdf?: boolean;
  /** When a JSON Schema may constrain the answer. The default is `without_tools`. */
  structuredOutput?: "always" | "without_tools" | "never";
}

export interface Preset {
  api: Api;
  /** The protocol for any other base URL, where a compatible server is more likely than the vendor's own. */
  apiElsewhere?: Api;
  /** Only some of its models have `api`. The others have Chat Completions. */
  apiVaries?: boolean;
  /** Empty where each customer has an address of their own. */
  baseUrl: string;
  /** The path to add to a bare host, where `baseUrl` cannot show it. */
  basePath?: string;
  keyVariables: string[];
  baseUrlVariable?: string;
  defaultModel?: string;
  local?: boolean;
  /** Its address and protocol depend on the region and the model. These variables fill in the config, first come first. */
  cloud?: { region: string[]; project?: string[] };
  quirks?: Quirks;
}

const COMPLETION_TOKENS = { max_tokens: "max_completion_tokens" };

/** With no model configured, the first preset whose key is set is the one that runs. */
export const PRESETS: Record<string, Preset> = {
  anthropic: {
    api: "anthropic",
    baseUrl: "https://api.anthropic.com/v1",
    keyVariables: ["ANTHROPIC_API_KEY"],
    baseUrlVariable: "ANTHROPIC_BASE_URL",
    defaultModel: "claude-sonnet-5-5",
  },
  openai: {
    api: "openai-responses",
    apiElsewhere: "openai-chat",
    baseUrl: "https://api.openai.com/v1",
    keyVariables: ["OPENAI_API_KEY"],
    baseUrlVariable: "OPENAI_BASE_URL",
    defaultModel: "gpt-6.2-sol",
    quirks: { renames: COMPLETION_TOKENS, cacheKey: true, structuredOutput: "always", pdf: true },
  },
  google: {
    api: "gemini",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    baseUrlVariable: "GOOGLE_GEMINI_BASE_URL",
    defaultModel: "gemini-3.8-flash",
  },
  openrouter: {
    api: "openai-chat",
    baseUrl: "https://openrouter.ai/api/v1",
    keyVariables: ["OPENROUTER_API_KEY"],
    defaultModel: "anthropic/claude-sonnet-5.5",
    quirks: { thinking: "nested_effort", cacheMarks: true, pdf: true },
  },
  deepseek: {
    api: "openai-chat",
    baseUrl: "https://api.deepseek.com/v1",
    keyVariables: ["DEEPSEEK_API_KEY"],
    defaultModel: "deepseek-flash",
    quirks: {
      thinking: "switch",
      reasoningContent: "required",
      toolChoice: "auto_when_thinking",
      structuredOutput: "never",
    },
  },
  groq: {
    api: "openai-chat",
    baseUrl: "https://api.groq.com/openai/v1",
    keyVariables: ["GROQ_API_KEY"],
    defaultModel: "openai/gpt-oss-120b",
    quirks: { reasoningContent: "refused", structuredOutput: "never" },
  },
  mistral: {
    api: "openai-chat",
    baseUrl: "https://api.mistral.ai/v1",
    keyVariables: ["MISTRAL_API_KEY"],
    defaultModel: "mistral-medium-3-5",
    quirks: {
      renames: { seed: "random_seed" },
      omits: ["stream_options"],
      reasoningContent: "refused",
      strictHistory: true,
    },
  },
  xai: {
    api: "openai-chat",
    baseUrl: "https://api.x.ai/v1",
    keyVariables: ["XAI_API_KEY"],
    defaultModel: "grok-4.7",
    quirks: { renames: COMPLETION_TOKENS },
  },
  together: {
    api: "openai-chat",
    baseUrl: "https://api.together.xyz/v1",
    keyVariables: ["TOGETHER_API_KEY"],
    defaultModel: "moonshotai/Kimi-K3",
  },
  moonshot: {
    api: "openai-chat",
    baseUrl: "https://api.moonshot.ai/v1",
    keyVariables: ["MOONSHOT_API_KEY"],
    defaultModel: "kimi-k3.1-pro",
    quirks: { thinking: "switch", reasoningContent: "required", toolChoice: "auto_only", structuredOutput: "never" },
  },
  qwen: {
    api: "openai-chat",
    baseUrl: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    keyVariables: ["DASHSCOPE_API_KEY", "QWEN_API_KEY"],
    baseUrlVariable: "DASHSCOPE_BASE_URL",
    defaultModel: "qwen-plus",
    quirks: { thinking: "flag", toolChoice: "auto_when_thinking", structuredOutput: "never" },
  },
  zhipu: {
    api: "openai-chat",
    baseUrl: "https://open.bigmodel.cn/api/paas/v4",
    keyVariables: ["ZHIPUAI_API_KEY", "ZHIPU_API_KEY"],
    baseUrlVariable: "ZHIPUAI_BASE_URL",
    defaultModel: "glm-5.4",
    quirks: { thinking: "switch", toolChoice: "auto_only", structuredOutput: "never" },
  },
  azure: {
    api: "openai-responses",
    apiVaries: true,
    baseUrl: "",
    basePath: "/openai/v1",
    keyVariables: ["AZURE_OPENAI_API_KEY"],
    baseUrlVariable: "AZURE_OPENAI_ENDPOINT",
    quirks: { keyHeader: "api-key", renames: COMPLETION_TOKENS, structuredOutput: "always", pdf: true },
  },
  bedrock: {
    api: "openai-chat",
    baseUrl: "",
    keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
    cloud: { region: ["AWS_REGION", "AWS_DEFAULT_REGION"] },
  },
  vertex: {
    api: "gemini",
    baseUrl: "",
    keyVariables: ["GOOGLE_VERTEX_API_KEY"],
    cloud: {
      region: ["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"],
      project: ["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"],
    },
  },
  ollama: {
    api: "openai-chat",
    baseUrl: "http://127.0.0.1:11434/v1",
    keyVariables: [],
    baseUrlVariable: "OLLAMA_BASE_URL",
    local: true,
    quirks: { toolChoice: "ignored" },
  },
  llamacpp: {
    api: "openai-chat",
    baseUrl: "http://127.0.0.1:8080/v1",
    keyVariables: [],
    local: true,
    quirks: { thinking: "template", toolChoice: "unnamed" },
  },
  vllm: {
    api: "openai-chat",
    baseUrl: "http://127.0.0.1:8000/v1",
    keyVariables: [],
    local: true,
    quirks: { thinking: "template" },
  },
  lmstudio: {
    api: "openai-chat",
    baseUrl: "http://127.0.0.1:1234/v1",
    keyVariables: [],
    local: true,
    quirks: { toolChoice: "unnamed" },
  },
};

const ALIASES = new Map([
  ["gemini", "google"],
  ["claude", "anthropic"],
  ["azureopenai", "azure"],
  ["grok", "xai"],
  ["mistralai", "mistral"],
  ["togetherai", "together"],
  ["moonshotai", "moonshot"],
  ["kimi", "moonshot"],
  ["dashscope", "qwen"],
  ["alibaba", "qwen"],
  ["zhipuai", "zhipu"],
]);

/** The key in `PRESETS` that a name stands for, whatever its case and punctuation: `llama.cpp`, `Gemini`, `x-ai`. */
export function presetName(name: string): string | undefined {
  const plain = name.toLowerCase().replace(/[\s._-]/g, "");
  return Object.hasOwn(PRESETS, plain) ? plain : ALIASES.get(plain);
}

/** Version 0.1 had no clouds, so a server that merely has the name of one stays the user's own. */
export function presetFor(name: string, config: ProviderConfig): string | undefined {
  const named = presetName(config.preset ?? name);
  const isOwn = (config.baseUrl || config.adapter) && !(config.preset ?? config.region ?? config.project);
  return named && PRESETS[named]?.cloud && isOwn ? undefined : named;
}

/** Whether a request with no key is admitted by the cloud's own library. */
export function signsIn(provider: Provider): boolean {
  if (provider.sign || provider.adapter) return false;
  return provider.preset === "azure" ? provider.entra === true : presetOf(provider)?.cloud !== undefined;
}

export function presetOf(provider: Provider): Preset | undefined {
  return provider.preset === undefined ? undefined : PRESETS[provider.preset];
}

export function quirksOf(provider: Provider): Quirks {
  return presetOf(provider)?.quirks ?? {};
}
