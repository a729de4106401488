import type { Settings } from "../../config/types.ts";
import { fingerprint } from "../../core/hash.ts";
import type { Secrets } from "../../core/secrets.ts";
import { resolveModel } from "../../providers/models.ts";
import type { KeySource, Model, Provider } from "../../providers/types.ts";
import type { Tenant } from "../tenant.ts";

/** Callers may name any model, so the cache of them must not grow for ever. */
const MAX_CACHED_MODELS = 1_000;
const MAX_CACHED_TENANTS = 10_000;

export interface Key {
  /** A fingerprint; empty where no key is needed. */
  id: string;
  refreshable: boolean;
  /** Set for a tenant's own. */
  tenant?: string;
  token(): string | undefined | Promise<string>;
  /** Drops a token that was refused, unless another run has replaced it. With no token, gives up on a fetch that hangs. */
  expire(token: string | undefined): void;
}

/** The models and keys of a config. */
export class Models {
  readonly #models = new Map<string, Model>();
  readonly #keys = new Map<string, Key[]>();
  /** `tenants` may make new functions each time that it is asked, and their tokens must not be fetched each time. */
  readonly #tenantKeys = new Map<string, { sources: KeySource[]; keys: Key[] }>();

  constructor(private readonly settings: Settings) {}

  get(ref: string): Model {
    const model = this.#models.get(ref) ?? resolveModel(ref, this.settings.providers);
    if (this.#models.size < MAX_CACHED_MODELS) this.#models.set(ref, model);
    return model;
  }

  /** The given models in order, each once. */
  chain(refs: readonly string[]): Model[] {
    const models = refs.map((ref) => this.get(ref));
    return models.filter((model, index) => models.findIndex(({ ref }) => ref === model.ref) === index);
  }

  /** Never empty. */
  keysOf({ name, keys: sources }: Provider, tenant?: Tenant): Key[] {
    const own = tenant?.keys && Object.hasOwn(tenant.keys, name) ? tenant.keys[name] : undefined;
    if (own) return this.#ownKeys(tenant?.name ?? "", name, own);
    let keys = this.#keys.get(name);
    if (!keys) {
      keys = sources.map((source, index) => toKey(source, `${name} ${index}`, this.settings.secrets));
      this.#keys.set(name, keys.length > 0 ? keys : [fixedKey("", undefined)]);
    }
    return this.#keys.get(name) ?? keys;
  }

  #ownKeys(tenant: string, provider: string, sources: KeySource[]): Key[] {
    const place = JSON.stringify([tenant, provider]);
    const known = this.#tenantKeys.get(place);
    if (known && (known.sources === sources || String(known.sources) === String(sources))) {
      known.sources = sources;
      return known.keys;
    }
    if (this.#tenantKeys.size >= MAX_CACHED_TENANTS) this.#tenantKeys.clear();
    const made = { sources, keys: [] as Key[] };
    made.keys = sources.map((source, index) => {
      const latest = (): string | Promise<string> => (made.sources[index] as Exclude<KeySource, string>)();
      // Longer than the config's: among many tenants, two short fingerprints could be the same.
      const key =
        typeof source === "string"
          ? fixedKey(fingerprint(source, 16), source)
          : expiringKey(fingerprint(`${place} ${index} ${source}`, 16), latest, this.settings.secrets);
      return { ...key, tenant };
    });
    this.#tenantKeys.set(place, made);
    return made.keys;
  }
}

/** A function is known by its place and its code, since its tokens change. */
function toKey(source: KeySource, place: string, secrets: Secrets): Key {
  return typeof source === "string"
    ? fixedKey(fingerprint(source), source)
    : expiringKey(fingerprint(`${place} ${source}`), source, secrets);
}

function fixedKey(id: string, value: string | undefined): Key {
  return { id, refreshable: false, token: () => value, expire() {} };
}

/** However many runs need a token at once, the function is called once. */
function expiringKey(id: string, fetchToken: () => string | Promise<string>, secrets: Secrets): Key {
  let current: string | undefined;
  let fetching: Promise<string> | undefined;

  async function refresh(): Promise<string> {
    const token: unknown = await fetchToken();
    if (typeof token !== "string" || !token.trim()) throw new Error("it did not return a token");
    current = token.trim();
    secrets.add(current);
    return current;
  }

  return {
    id,
    refreshable: true,
    token() {
      if (current) return current;
      fetching ??= refresh().finally(() => {
        fetching = undefined;
      });
      return fetching;
    },
    expire(token) {
      if (token === undefined && current === undefined) fetching = undefined;
      else if (token === current) current = undefined;
    },
  };
}
