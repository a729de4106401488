import type { HealthRecord, Store } from "../store/types.ts";
import type { Generation } from "./generation.ts";
import type { KeyReport } from "./types.ts";

/** Four characters of a key this long give nothing away. */
const LONG_KEY = 20;

export async function keyReport({ settings, models }: Generation, store: Store): Promise<KeyReport> {
  const refs = [settings.model ?? [], settings.fallbacks].flat();
  const records = [...(await store.health.read()).values()];
  const inChain = models.chain([...refs, ...(settings.compaction.model ? [settings.compaction.model] : [])]);
  // A run or an agent may name a model of any provider that the config has.
  const others = Object.keys(settings.providers).flatMap((name) => {
    try {
      return models.get(`${name}/any`);
    } catch {
      // One that lacks its address cannot have been used.
      return [];
    }
  });
  const providers = new Map([...inChain, ...others].map(({ provider }) => [provider.name, provider]));
  const keys = [...providers.values()].flatMap((provider) =>
    models.keysOf(provider).flatMap(({ id }, index) => {
      const source = provider.keys[index];
      const end = typeof source === "string" && source.length >= LONG_KEY && { endsWith: source.slice(-4) };
      return id ? { provider: provider.name, key: id, position: index + 1, ...end } : [];
    }),
  );
  return { keys, models: models.chain(refs).map(({ ref }) => ref), records };
}

export async function resetKeys(
  store: Store,
  { provider, key, model }: { provider?: string; key?: string; model?: string } = {},
): Promise<number> {
  const matches = (record: HealthRecord): boolean =>
    (!provider || record.provider === provider) &&
    (!model || record.model === model) &&
    (!key || (record.kind === "cooldown" && record.key === key));
  const ids = [...(await store.health.read())].flatMap(([id, record]) => (matches(record) ? id : []));
  for (const id of ids) await store.health.update(id, () => undefined);
  return ids.length;
}
