// Signs in by the clouds' own libraries, which find the credentials, keep the tokens and renew them.
import { createHash, createHmac, type Hash, type Hmac } from "node:crypto";
import type { ProviderError } from "@keelson/policy";
import { codeOf, messageOf } from "../../core/errors.ts";
import { onDemand } from "../../core/on-demand.ts";
import { untilAborted } from "../custom-adapter.ts";
import { asCount, asObject } from "../response/fields.ts";
import { thrown } from "../response/thrown.ts";
import type { HttpRequest, Model } from "../types.ts";
import { isOnRuntime } from "./addresses.ts";

type Headers = Record<string, string>;
type Signer = (request: HttpRequest) => Promise<Headers>;

const GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const AZURE_SCOPE = "https://cognitiveservices.azure.com/.default";
const NETWORK_FAULT = /^(ECONN|ETIMEDOUT|EAI_AGAIN|EPIPE)/;

const missing =
  (packages: string) =>
  (error: unknown): never => {
    if (!codeOf(error)?.endsWith("MODULE_NOT_FOUND")) throw error;
    throw new Error(`Its library is not installed. Run: npm install ${packages}`);
  };
const missingAws = missing("@aws-sdk/credential-provider-node @smithy/signature-v4");

// Each `catch` stands right on its `import`, which tells a bundler that the package may be absent.
const loadAwsCredentials = onDemand(() => import("@aws-sdk/credential-provider-node").catch(missingAws));
const loadAwsSigning = onDemand(() => import("@smithy/signature-v4").catch(missingAws));
const loadGoogle = onDemand(() => import("google-auth-library").catch(missing("google-auth-library")));
const loadAzure = onDemand(() => import("@azure/identity").catch(missing("@azure/identity")));

/** By the provider's preset. */
const SIGNERS: Record<string, (model: Model) => Promise<Signer>> = {
  async bedrock({ id, provider: { region = "" } }) {
    const [{ defaultProvider }, { SignatureV4 }] = await Promise.all([loadAwsCredentials(), loadAwsSigning()]);
    const service = isOnRuntime(id) ? "bedrock" : "bedrock-mantle";
    const signer = new SignatureV4({ service, region, credentials: defaultProvider(), sha256: Sha256 });
    return async ({ url, body }) => {
      const { protocol, host, hostname, pathname: path, searchParams } = new URL(url);
      const target = { method: "POST", protocol, hostname, path, query: Object.fromEntries(searchParams) };
      return (await signer.sign({ ...target, headers: { host }, body: Buffer.concat(body) })).headers;
    };
  },

  async vertex({ provider: { project } }) {
    const auth = new (await loadGoogle()).GoogleAuth({ scopes: GOOGLE_SCOPE, projectId: project });
    return async () => Object.fromEntries(await auth.getRequestHeaders());
  },

  async azure() {
    const { DefaultAzureCredential, getBearerTokenProvider } = await loadAzure();
    const token = getBearerTokenProvider(new DefaultAzureCredential(), AZURE_SCOPE);
    return async () => ({ authorization: `Bearer ${await token()}` });
  },
};

const signers = new WeakMap<Model, Promise<Signer | undefined>>();

/** The headers that admit the request. */
export async function signIn(
  model: Model,
  request: HttpRequest,
): Promise<{ headers: Headers } | { error: ProviderError }> {
  const { preset = "", name } = model.provider;
  const signer = signers.get(model) ?? Promise.resolve(SIGNERS[preset]?.(model));
  signers.set(model, signer);
  try {
    return { headers: await untilAborted(async () => (await (await signer)?.(request)) ?? {}, request.signal) };
  } catch (error) {
    // A library remembers that it found nothing, and the user may sign in before the next try.
    signers.delete(model);
    const { status, statusCode } = asObject(error);
    const mayPass = NETWORK_FAULT.test(codeOf(error) ?? "") || asCount(status ?? statusCode) >= 429;
    if (mayPass || request.signal.aborted) return { error: thrown(error) };
    const message = `Could not sign in to ${name}. ${messageOf(error)}`;
    return { error: { status: 401, body: { error: { type: "authentication_error", message } } } };
  }
}

/** Node's hashes, in the form that AWS's signer takes. */
class Sha256 {
  readonly #hash: Hash | Hmac;

  constructor(secret?: string | ArrayBuffer | ArrayBufferView) {
    this.#hash = secret ? createHmac("sha256", secret as string | Uint8Array) : createHash("sha256");
  }

  update(data: string | ArrayBuffer | ArrayBufferView): void {
    this.#hash.update(data as string | Uint8Array);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}
