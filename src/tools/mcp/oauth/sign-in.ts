// The authorization code flow, with the browser's redirect caught on loopback.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { race, systemClock } from "../../../core/clock.ts";
import type { McpOAuthConfig } from "../../types.ts";
import { connect } from "../connection.ts";
import type { RemoteConfig } from "../links.ts";
import { type Home, type SignIn, SignInFile } from "./file.ts";
import { fetchFn, providerFor } from "./provider.ts";
import { SignInNeeded } from "./tokens.ts";

const PATIENCE_MS = 600_000;

/**
 * Sends the user to `page`. Where their browser cannot reach this machine, `arrive` takes the address at which it
 * ended, and says whether that belongs to this sign-in.
 */
export type ShowPage = (page: string, arrive: (address: string) => boolean) => void;

/** An earlier sign-in stays until this one has succeeded. */
export async function signIn(
  name: string,
  config: RemoteConfig,
  oauth: McpOAuthConfig,
  home: Home,
  show: ShowPage,
): Promise<void> {
  const { resourceMetadataUrl, scope } = await challengeOf(name, config);
  const state = randomUUID();
  let arrive = (_address: string): boolean => false;
  const arrival = new Promise<URLSearchParams>((resolve) => {
    arrive = (address) => {
      const params = new URLSearchParams(address.trim().replace(/^[^?]*|#.*$/g, ""));
      const isOurs = params.get("state") === state;
      if (isOurs) resolve(params);
      return isOurs;
    };
  });
  const listener = createServer((request, response) => {
    const isOurs = arrive(request.url ?? "");
    response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain", connection: "close" });
    response.end(isOurs ? "You can close this page and go back to the terminal." : "This is not the current sign-in.");
  });
  await once(listener.listen(oauth.callbackPort ?? 0, "127.0.0.1"), "listening");
  try {
    const made: SignIn = { redirectUrl: `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback` };
    const provider = providerFor(made, oauth, home.secrets, {
      state: () => state,
      redirectToAuthorization(page) {
        if (!/^https?:$/.test(page.protocol)) throw new Error("The server's sign-in page is not a web address.");
        show(page.href, arrive);
      },
    });
    const flow = { serverUrl: config.url, resourceMetadataUrl, scope: oauth.scope ?? scope, fetchFn };
    await auth(provider, flow);
    const arrived = await race(arrival, systemClock, PATIENCE_MS);
    if (typeof arrived !== "object") throw new Error(`Nobody signed in within ${PATIENCE_MS / 60_000} minutes.`);
    const { code, iss, error = "no code", error_description: reason = error } = Object.fromEntries(arrived.value);
    if (!code) throw new Error(`The authorization server refused: ${reason}`);
    home.secrets.add(code);
    await auth(provider, { ...flow, authorizationCode: code, iss });
    await new SignInFile(name, config.url, home).change(async () => made);
  } finally {
    listener.close();
  }
}

/** A server says where to sign in when it refuses a stranger. One that lets strangers in has well-known addresses. */
async function challengeOf(name: string, config: RemoteConfig): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  let challenge = {};
  const onUnauthorized = async ({ response }: { response: Response }): Promise<void> => {
    challenge = extractWWWAuthenticateParams(response);
    throw new SignInNeeded(name);
  };
  try {
    await (await connect(config, { env: {}, auth: { token: async () => undefined, onUnauthorized } })).close();
  } catch (error) {
    if (!(error instanceof SignInNeeded)) throw error;
  }
  return challenge;
}
