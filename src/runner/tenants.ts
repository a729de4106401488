import { budgets } from "../config/limits-shape.ts";
import { Mistake } from "../config/mistake.ts";
import { cleanKey } from "../config/pasted.ts";
import * as is from "../config/shape.ts";
import type { Settings } from "../config/types.ts";
import { KeelsonError, messageOf } from "../core/errors.ts";
import { suggest } from "../core/nearest.ts";
import { NO_TENANT, type Tenant, type TenantSettings } from "../loop/tenant.ts";
import { providerNameOf } from "../providers/models.ts";
import type { KeySource } from "../providers/types.ts";

export type TenantLookup = (tenant: string) => TenantSettings | undefined | Promise<TenantSettings | undefined>;

const key = is.either(
  is.cleaned("a key of plain ASCII characters", cleanKey),
  is.libraryFunction,
  (value) => typeof value === "function",
);
const shape = is.object<TenantSettings>({ keys: is.named(is.list(key)), budgets, maxRuns: is.integer(1) });

/** Asks the application about a tenant. A mistake is an error, since ignoring one would bill the operator. */
export async function tenantOf(
  lookUp: TenantLookup | undefined,
  name: string | undefined,
  settings: Settings,
): Promise<Tenant> {
  if (name === undefined || !lookUp) return NO_TENANT;
  const call = `tenants(${JSON.stringify(name)})`;
  try {
    const given = shape.read((await lookUp(name)) ?? {}, [], is.asWritten) as TenantSettings;
    const keys = Object.entries(given.keys ?? {}).map(([provider, sources]) => ownKeys(provider, sources, settings));
    return { name, maxRuns: given.maxRuns, budgets: given.budgets ?? [], keys: Object.fromEntries(keys) };
  } catch (error) {
    const words = error instanceof Mistake ? `${call}: ${error.message}` : `${call} failed: ${messageOf(error)}`;
    throw new KeelsonError("config", settings.secrets.redact(words));
  }
}

function ownKeys(given: string, sources: KeySource[], { providers, secrets }: Settings): [string, KeySource[]] {
  for (const source of sources) if (typeof source === "string") secrets.add(source);
  const name = providerNameOf(given, providers);
  if (!name) throw new Mistake(["keys", given], `names no provider. ${suggest(given, Object.keys(providers))}`);
  if (sources.length === 0)
    throw new Mistake(["keys", given], "is empty. Give a key, or leave it out to use the config's.");
  return [name, sources];
}
