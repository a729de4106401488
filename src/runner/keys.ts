import { type Gate, resetGate } from "@keelson/policy";
import { isObject } from "../core/json.ts";
import { GATE_RULES } from "../loop/admission/gate-rules.ts";
import type { GateName } from "../loop/admission/model-gate.ts";
import { lineIn, type StoredLine } from "../loop/admission/shared-line.ts";
import type { SharedRecords } from "../store/ledger/types.ts";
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

type Match = { provider?: string; key?: string; model?: string };

export async function resetKeys({ store, limiter }: Generation, match: Match = {}): Promise<number> {
  return (await resetHealth(store, match)) + (await resetGates(limiter.records, match));
}

async function resetHealth(store: Store, { provider, key, model }: Match): Promise<number> {
  const matches = (record: HealthRecord): boolean =>
    (!provider || record.provider === provider) &&
    (!model || record.model === model) &&
    (!key || (record.kind === "cooldown" && record.key === key));
  const ids = [...(await store.health.read())].flatMap(([id, record]) => (matches(record) ? id : []));
  for (const id of ids) await store.health.update(id, () => undefined);
  return ids.length;
}

type StoredGate = { id: string; name: GateName; line: StoredLine<Gate> };

export async function storedGates(records: SharedRecords): Promise<StoredGate[]> {
  return (await records.list("gate")).flatMap(({ id, value }) => {
    const line = lineIn(value, GATE_RULES.isState);
    return line && isObject(line.about) ? { id, name: line.about as unknown as GateName, line } : [];
  });
}

/** A gate that has learnt from refusals is always in the store. */
async function resetGates(records: SharedRecords, { provider, key, model }: Match): Promise<number> {
  const ids = (await storedGates(records)).flatMap(({ id, name, line }) => {
    const matches =
      (!provider || name.model.startsWith(`${provider}/`)) &&
      (!model || name.model === model) &&
      (!key || name.key === key);
    return line.state.learnt && matches ? id : [];
  });
  for (const id of ids) {
    await records.update(id, (value) => {
      const line = lineIn(value, GATE_RULES.isState);
      return line ? { ...line, state: resetGate(line.state) } : value;
    });
  }
  return ids.length;
}
