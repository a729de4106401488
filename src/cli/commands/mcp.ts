import { createInterface } from "node:readline";
import { quoted } from "../../config/mistake.ts";
import { suggest } from "../../core/nearest.ts";
import { signInFiles } from "../../store/file/private-file.ts";
import { explain } from "../../tools/mcp/connection.ts";
import { SignInFile } from "../../tools/mcp/oauth/file.ts";
import { type ShowPage, signIn } from "../../tools/mcp/oauth/sign-in.ts";
import { oauthOf } from "../../tools/mcp/oauth/tokens.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { PLACE_FLAGS } from "../flags.ts";
import { print, say } from "../output.ts";
import { loadSettings } from "../settings.ts";
import { stateDirOf } from "../store.ts";

const showPage: ShowPage = (page, arrive) => {
  say(`Open this page to sign in:\n\n  ${page}\n`);
  say("If your browser is on another machine, paste the address at which it ends up here.");
  createInterface({ input: process.stdin }).on("line", (line) => {
    if (line.trim() && !arrive(line)) say("That address does not belong to this sign-in. Paste all of it.");
  });
};

export default defineCommand({
  usage: ["login NAME", "logout NAME"],
  about: `Signs in to a server of the config's mcpServers with OAuth, or forgets its tokens.
They are kept in the state folder, where only you can read them.`,
  flags: { config: PLACE_FLAGS.config, "state-dir": PLACE_FLAGS["state-dir"] },
  maxWords: 2,
  async run(flags, [action, name]) {
    if ((action !== "login" && action !== "logout") || name === undefined) {
      throw usageError('Say "keelson mcp login NAME" or "keelson mcp logout NAME".');
    }
    const { mcpServers, secrets } = await loadSettings(flags);
    const config = Object.hasOwn(mcpServers, name) ? mcpServers[name] : undefined;
    if (!config) {
      const names = Object.keys(mcpServers);
      const cure = names.length > 0 ? suggest(name, names) : "Add it to mcpServers.";
      throw usageError(`The config has no MCP server ${quoted(name)}. ${cure}`);
    }
    if (!("url" in config)) throw usageError(`${quoted(name)} is a local program. Give it its credentials in "env".`);
    const home = { signInFile: signInFiles(stateDirOf(flags)), secrets };
    if (action === "logout") {
      await new SignInFile(name, config.url, home).change(async () => undefined);
      print(`Signed out of ${name}.`);
      return EXIT.completed;
    }
    const oauth = oauthOf(config);
    if (!oauth)
      throw usageError(`To sign in, remove the Authorization header or "oauth: false" of mcpServers.${name}.`);
    try {
      await signIn(name, config, oauth, home, showPage);
    } catch (error) {
      say(`keelson: Could not sign in to ${name}. ${explain(error)}`);
      if (!oauth.clientId)
        say(`If the server wants a client registered by hand, set mcpServers.${name}.oauth.clientId.`);
      return EXIT.blocked;
    }
    print(`Signed in to ${name}.`);
    return EXIT.completed;
  },
});
