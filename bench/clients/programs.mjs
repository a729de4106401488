// The two coding agents, set up as docs/clients.md says, and with nothing that would leave this machine.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PROMPT } from "./job.mjs";

export function codex({ url, token, home, node, modules }) {
  mkdirSync(join(home, ".codex"));
  const config = `model = "keelson"
model_provider = "keelson"
check_for_update_on_startup = false

[model_providers.keelson]
name = "Keelson"
base_url = "${url}/v1"
env_key = "KEELSON_TOKEN"

[analytics]
enabled = false
[feedback]
enabled = false
[otel]
metrics_exporter = "none"
[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
model_catalog_lookup = false
`;
  writeFileSync(join(home, ".codex", "config.toml"), config);
  const command = [node, join(modules, "@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check", PROMPT];
  return { command, env: { KEELSON_TOKEN: token } };
}

export function opencode({ url, token, modules }) {
  const keelson = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${url}/v1`, apiKey: token },
    models: { keelson: {} },
  };
  const config = { provider: { keelson }, model: "keelson/keelson", enabled_providers: ["keelson"], share: "disabled" };
  const off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "PROJECT_CONFIG", "CLAUDE_CODE"];
  const env = Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, "1"]));
  const program = join(modules, `opencode-${process.platform}-${process.arch}`, "bin", "opencode");
  return {
    command: [program, "run", PROMPT],
    env: { ...env, OPENCODE_PURE: "1", npm_config_offline: "true", OPENCODE_CONFIG_CONTENT: JSON.stringify(config) },
  };
}
