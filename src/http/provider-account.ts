// On the operator's account at a provider, a caller who is no admin could reach what other tenants have stored.
import type { RunRequest } from "../core/run.ts";
import { forbidden } from "./errors.ts";
import type { Call } from "./route.ts";

/** Gemini names an uploaded file by an address, which any format can carry as that of a file or an image. */
const UPLOAD_HOST = /^generativelanguage\.googleapis\.com\.?$/;
const ADDRESS = /^\s*https?:\/\/[^ ]+\s*$/i;

export async function checkAccountUse({ caller, runner, body }: Call, { providerTools }: RunRequest): Promise<void> {
  if (namesUpload(body)) throw forbidden("Only an admin may name a file that is stored at Gemini. Send its bytes.");
  if (!providerTools) return;
  const own = await runner.keys.ownProviders(caller.tenant);
  const refused = Object.keys(providerTools).find((name) => !own.includes(name));
  if (refused === undefined) return;
  const name = JSON.stringify(refused.slice(0, 100));
  throw forbidden(
    `providerTools for ${name} needs the permission "admin", or your tenant's own key. Or put them in an agent.`,
  );
}

function namesUpload(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.values(value).some(namesUpload);
  const url = typeof value === "string" && ADDRESS.test(value) && URL.canParse(value) ? new URL(value) : undefined;
  return url !== undefined && UPLOAD_HOST.test(url.hostname) && url.pathname.includes("/files/");
}
