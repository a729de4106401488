// One private file for each address that the user has signed in to.
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { fingerprint } from "../../../core/hash.ts";
import { isObject, parseJson } from "../../../core/json.ts";
import type { Secrets } from "../../../core/secrets.ts";

export interface SignIn {
  redirectUrl: string;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  discovery?: OAuthDiscoveryState;
}

/** Where sign-ins are kept, and hidden. */
export interface Home {
  /** Opens a private file, whose changes take turns among processes. */
  signInFile(name: string): {
    read(): string | undefined;
    change(next: () => Promise<string | undefined>): Promise<void>;
  };
  secrets: Secrets;
}

export function hideSignIn({ client, tokens }: SignIn, secrets: Secrets): void {
  for (const value of [client?.client_secret, tokens?.access_token, tokens?.refresh_token, tokens?.id_token]) {
    if (typeof value === "string") secrets.add(value);
  }
}

export class SignInFile {
  readonly #file: ReturnType<Home["signInFile"]>;
  readonly #secrets: Secrets;

  /** The address is part of the key, so a token never follows a name to another server. */
  constructor(name: string, url: string, { signInFile, secrets }: Home) {
    this.#file = signInFile(`${fingerprint(JSON.stringify([name, url]), 32)}.json`);
    this.#secrets = secrets;
  }

  /** A damaged file counts as no sign-in. */
  read(): SignIn | undefined {
    const stored = parseJson(this.#file.read() ?? "null");
    if (!isObject(stored) || !isObject(stored.tokens) || typeof stored.tokens.access_token !== "string")
      return undefined;
    const signIn = stored as unknown as SignIn;
    hideSignIn(signIn, this.#secrets);
    return signIn;
  }

  /** One process at a time, since a refresh token often works only once. `undefined` signs out. */
  change(next: () => Promise<SignIn | undefined>): Promise<void> {
    return this.#file.change(() => next().then((signIn) => signIn && JSON.stringify(signIn)));
  }
}
