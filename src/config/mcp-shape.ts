// One entry of `mcpServers`.
import { isObject } from "../core/json.ts";
import type { McpOAuthConfig, McpServerConfig } from "../tools/types.ts";
import { fromOtherClients } from "./mcp-pasted.ts";
import { Mistake } from "./mistake.ts";
import * as is from "./shape.ts";

const everyServer = () => ({
  trust: is.about(
    "Skips approval for every tool of the server, or for the named ones.",
    is.either(is.boolean, is.list(is.text), Array.isArray),
  ),
  include: is.about("Offers only these tools. * stands for any text.", is.list(is.text)),
  exclude: is.about("Leaves these tools out. * stands for any text.", is.list(is.text)),
  required: is.about("While this server is down, starting or resuming a run is a config error.", is.boolean),
  instructions: is.about("false keeps the server's instructions out of the system prompt.", is.boolean),
  disabled: is.about("Leaves the server out.", is.boolean),
  timeoutMs: is.about("Replaces timeouts.toolMs for this server's tools.", is.integer(1)),
  startTimeoutMs: is.about(
    "Time for the server to start, and to list its tools. 30 seconds by default.",
    is.integer(1),
  ),
});

const PROMPTED_INPUT = /\$\{input:/;

export function mcpServerShape({ url, word, headers }: Record<"url" | "word" | "headers", is.Shape>): is.Shape {
  const local = is.object<Extract<McpServerConfig, { command: string }>>(
    () => ({
      type: is.about("May be left out.", is.oneOf("stdio")),
      command: is.about("The program of a local server, which speaks over stdio.", word),
      args: is.about("The program's arguments.", is.list(is.text)),
      env: is.about("Added to Keelson's environment, from which its secrets are removed.", is.named(is.text)),
      cwd: is.about("The program's working folder.", word),
      ...everyServer(),
    }),
    { required: ["command"] },
  );
  const oauth = is.object<McpOAuthConfig>(
    () => ({ clientId: word, clientSecret: word, scope: word, callbackPort: is.integer(1) }),
    { aliases: { scopes: "scope", redirectUri: "callbackPort" } },
  );
  const remote = is.object<Extract<McpServerConfig, { url: string }>>(
    () => ({
      type: is.about(
        "Streamable HTTP is tried first, and then the older SSE. sse goes straight to that. A local server is stdio.",
        is.oneOf("http", "streamable-http", "sse"),
      ),
      url: is.about("The address of a remote server.", url),
      headers: is.about("Added to each request.", headers),
      oauth: is.about("How to sign in. With false, Keelson never signs in.", is.either(is.boolean, oauth, isObject)),
      ...everyServer(),
    }),
    { required: ["url"] },
  );
  const server = is.either(local, remote, (value) => isObject(value) && "url" in value);
  return {
    ...server,
    read: (value, path, expand) =>
      server.read(isObject(value) ? fromOtherClients(value, path) : value, path, (text, place) => {
        const expanded = expand(text, place);
        if (!PROMPTED_INPUT.test(expanded) || /\$\$\{input:/.test(text)) return expanded;
        throw new Mistake(place, `uses an input that only VS Code asks for. Set a variable, and write \${NAME}.`);
      }),
  };
}
