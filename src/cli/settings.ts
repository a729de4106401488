import { defaultConfigFile, findConfigFile } from "../config/file.ts";
import { resolveConfig } from "../config/resolve.ts";
import type { Settings } from "../config/types.ts";
import { KeelsonError } from "../core/errors.ts";
import { PRESETS } from "../providers/presets.ts";
import { PROGRAM } from "./command.ts";
import { hideSecrets } from "./secrets.ts";

/** The settings that the flags and the environment call for. Their secrets are hidden from then on. */
export async function loadSettings(flags: { config?: string; model?: string }): Promise<Settings> {
  const settings = await resolveConfig(findConfigFile(flags.config, process.env), process.env, { model: flags.model });
  hideSecrets(settings.secrets);
  return settings;
}

export function requireModel(settings: Settings): string {
  if (settings.model) return settings.model;
  const [provider] = Object.keys(settings.providers);
  const lines = provider
    ? [`No model is set, and none can be chosen for ${provider}. Pass --model ${provider}/MODEL, or set a key:`]
    : ["No API key was found, and no model is set. Set a key:"];
  const usual = Object.values(PRESETS).flatMap(({ keyVariables }) => keyVariables.slice(0, 1));
  const spoilt = usual.find((variable) => /[^\s -~]/.test(process.env[variable] ?? ""));
  if (spoilt) lines.unshift(`${spoilt} holds characters that no key has. Copy the key again.`);
  lines.push(
    `  export ${usual[0]}=…     (or ${usual.slice(1, 4).join(", ")}, …)`,
    "For a local server, pass --model ollama/MODEL (or llamacpp, vllm, lmstudio).",
    `Keys and models can also go in ${defaultConfigFile(process.env)}.`,
    `To see Keelson work with no key, run "${PROGRAM} demo".`,
  );
  throw new KeelsonError("config", lines.join("\n"));
}
