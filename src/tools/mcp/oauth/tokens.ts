// Uses and renews a stored sign-in. A run never starts a new one, as nobody may be there.
import { type AuthProvider, auth } from "@modelcontextprotocol/client";
import { messageOf } from "../../../core/errors.ts";
import type { McpOAuthConfig, McpServerConfig } from "../../types.ts";
import { type Home, SignInFile } from "./file.ts";
import { fetchFn, providerFor } from "./provider.ts";

/** The server turned a request away unread. */
export class SignInNeeded extends Error {
  constructor(name: string, reason = "It needs a sign-in") {
    super(`${reason}. Run "keelson mcp login ${name}".`);
  }
}

/** Undefined for a server that gets its credentials in another way. */
export function oauthOf(config: McpServerConfig): McpOAuthConfig | undefined {
  if (!("url" in config) || config.oauth === false) return undefined;
  return new Headers(config.headers).has("authorization")
    ? undefined
    : typeof config.oauth === "object"
      ? config.oauth
      : {};
}

export function storedTokens(name: string, config: McpServerConfig, home: Home): AuthProvider | undefined {
  const oauth = oauthOf(config);
  if (!oauth || !("url" in config)) return undefined;
  const file = new SignInFile(name, config.url, home);
  let lastUsed: string | undefined;
  return {
    // Read each time, so that a running gateway sees a sign-in or a sign-out.
    async token() {
      lastUsed = file.read()?.tokens?.access_token;
      return lastUsed;
    },
    async onUnauthorized() {
      const refused = lastUsed;
      const reason = config.headers && "It refused its configured headers (HTTP 401), and may need a sign-in";
      if (!file.read()) throw new SignInNeeded(name, reason);
      await file.change(async () => {
        const signIn = file.read();
        if (signIn?.tokens?.access_token !== refused) return signIn;
        if (!signIn?.tokens?.refresh_token) throw new SignInNeeded(name, "The sign-in has expired");
        const provider = providerFor(signIn, oauth, home.secrets, {
          redirectToAuthorization: () => Promise.reject(new Error("the authorization server gave no new token")),
        });
        await auth(provider, { serverUrl: config.url, fetchFn }).catch((error) => {
          throw new SignInNeeded(name, `The sign-in could not be renewed: ${messageOf(error)}`);
        });
        return signIn;
      });
    },
  };
}
