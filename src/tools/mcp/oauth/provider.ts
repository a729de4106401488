import type { FetchLike, OAuthClientProvider } from "@modelcontextprotocol/client";
import type { Secrets } from "../../../core/secrets.ts";
import type { McpOAuthConfig } from "../../types.ts";
import { hideSignIn, type SignIn } from "./file.ts";

const REQUEST_TIMEOUT_MS = 20_000;

/** Not the transport's own `fetch`, which would send the server's configured headers to its authorization server. */
export const fetchFn: FetchLike = (url, init) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });

/** Lets the official client's flow read and fill in `signIn`. */
export function providerFor(
  signIn: SignIn,
  { clientId, clientSecret }: McpOAuthConfig,
  secrets: Secrets,
  own: Pick<OAuthClientProvider, "redirectToAuthorization" | "state" | "sdkLogger">,
): OAuthClientProvider {
  let verifier = "";
  const keep = (part: Partial<SignIn>): void => hideSignIn(Object.assign(signIn, part), secrets);
  return {
    redirectUrl: signIn.redirectUrl,
    clientMetadata: {
      client_name: "Keelson",
      redirect_uris: [signIn.redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    clientInformation: () =>
      clientId ? { ...signIn.client, client_id: clientId, client_secret: clientSecret } : signIn.client,
    // A secret from the config stays there.
    saveClientInformation: (client) => keep({ client: clientId ? { ...client, client_secret: undefined } : client }),
    tokens: () => signIn.tokens,
    saveTokens: (tokens) => keep({ tokens }),
    discoveryState: () => signIn.discovery,
    saveDiscoveryState: (discovery) => keep({ discovery }),
    codeVerifier: () => verifier,
    saveCodeVerifier(made) {
      verifier = made;
    },
    // Its warnings quote the authorization server, and would reach the console with no secret hidden.
    sdkLogger: { warn() {} },
    ...own,
  };
}
