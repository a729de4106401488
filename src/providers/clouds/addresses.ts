// Bedrock and Vertex serve several protocols, each at an address of its own. A model's id decides which.
import { KeelsonError } from "../../core/errors.ts";
import type { Provider, ProviderConfig } from "../types.ts";

type Address = Pick<Provider, "api" | "baseUrl" | "apiIsGuess">;

/** A versioned id, an inference profile or an ARN. Mantle knows Claude only as `anthropic.claude-NAME`. */
const NEEDS_RUNTIME = /^arn:|^[a-z-]+\.anthropic\.|^anthropic\..*-v\d/;
const UNDER_OPENAI = /^(openai\.gpt-(?!oss)|xai\.|google\.gemma-4)/;

export const isOnRuntime = (id: string): boolean => NEEDS_RUNTIME.test(id);

/** The host, before any model is named. */
export function cloudHost(cloud: "bedrock" | "vertex", name: string, { region, baseUrl }: ProviderConfig): string {
  if (region !== undefined && !/^[a-z\d-]+$/.test(region)) {
    const example = cloud === "bedrock" ? "us-east-1" : "us-east5";
    throw new KeelsonError("config", `providers.${name}.region is not a region. Write it like "${example}".`);
  }
  if (cloud === "bedrock" && !region) {
    throw new KeelsonError("config", `${name} needs a region. Set AWS_REGION or providers.${name}.region.`);
  }
  if (baseUrl?.trim()) return baseUrl;
  if (cloud === "bedrock") return mantleHost(region);
  if (!region || region === "global") return "https://aiplatform.googleapis.com";
  return region.includes("-")
    ? `https://${region}-aiplatform.googleapis.com`
    : `https://aiplatform.${region}.rep.googleapis.com`;
}

const mantleHost = (region: string | undefined): string => `https://bedrock-mantle.${region}.api.aws`;

/** `chosen` is the protocol that the config names, which counts where a model has two. */
export function addressOf(provider: Provider, id: string, chosen: ProviderConfig["api"]): Address {
  return provider.preset === "bedrock" ? onBedrock(provider, id, chosen) : onVertex(provider, id);
}

function onBedrock({ baseUrl: host, region }: Provider, id: string, chosen: ProviderConfig["api"]): Address {
  if (isOnRuntime(id)) {
    const runtime = host === mantleHost(region) ? `https://bedrock-runtime.${region}.amazonaws.com` : host;
    return { api: "anthropic", baseUrl: runtime };
  }
  if (id.startsWith("anthropic.")) return { api: "anthropic", baseUrl: `${host}/anthropic/v1` };
  const baseUrl = `${host}${UNDER_OPENAI.test(id) ? "/openai" : ""}/v1`;
  if (chosen?.startsWith("openai-")) return { api: chosen, baseUrl };
  if (UNDER_OPENAI.test(id) && id.startsWith("openai.")) return { api: "openai-responses", apiIsGuess: true, baseUrl };
  return { api: "openai-chat", baseUrl };
}

function onVertex({ name, baseUrl: host, project, region = "global", keys }: Provider, id: string): Address {
  const isClaude = /^claude/i.test(id);
  // An express key stands for a project of its own, and reaches only Gemini.
  if (!project && (isClaude || keys.length === 0)) {
    throw new KeelsonError("config", `${name} needs a project. Set GOOGLE_CLOUD_PROJECT or providers.${name}.project.`);
  }
  const place = project ? `/projects/${encodeURIComponent(project)}/locations/${region}` : "";
  const baseUrl = `${host}/v1${place}/publishers/${isClaude ? "anthropic" : "google"}`;
  return { api: isClaude ? "anthropic" : "gemini", baseUrl };
}

/** The id under which the model's maker lists it: `us.anthropic.claude-x-v1:0` and `claude-x@2025` lose the cloud's part. */
export function makersId(id: string): string {
  return id.replace(/^(.*\/)?([a-z-]+\.){1,2}(?=[a-z])|-v\d(:\d+)?$/g, "").replace("@", "-");
}
