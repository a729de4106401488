import type { HealthRecord, Store } from "../store/types.ts";
import type { Generation } from "./generation.ts";
import type { KeyReport } from "./types.ts";

export async function keyReport({ settings, models }: Generation, store: Store): Promise<KeyReport> {
  const refs = [settings.model ?? [], settings.fallbacks].flat();
  const inUse = models.chain([...refs, ...(settings.compaction.model ? [settings.compaction.model] : [])]);
  const providers = new Map(inUse.map(({ provider }) => [provider.name, provider]));
  const keys = [...providers.values()].flatMap((provider) =>
    models
      .keysOf(provider)
      .flatMap(({ id }, index) => (id ? { provider: provider.name, key: id, position: index + 1 } : [])),
  );
  return { keys, models: models.chain(refs).map(({ ref }) => ref), records: [...(await store.health.read()).values()] };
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
