// What published catalogues say of hosted models. scripts/refresh-models.mjs writes the data, and NOTICE.md credits it.
import { onDemand } from "../../core/on-demand.ts";
import { makersId } from "../clouds/addresses.ts";
import { presetOf } from "../presets.ts";
import type { Model, Price } from "../types.ts";

/** A price, and what must hold for it to apply. The last that applies counts. */
export interface Tariff extends Price {
  /** Tokens in the prompt. */
  above?: number;
  /** A date. */
  from?: string;
  /** A start and an end, in UTC. */
  hours?: string[];
}

export interface Row {
  /** In lower case. */
  id: string;
  /** A pattern for its other spellings, and for relatives with the same price. */
  match?: string;
  window?: number;
  output?: number;
  prices?: Tariff[];
  /** The thinking levels that it takes. */
  levels?: string[];
  /** The options that it refuses, by wire name. */
  refuses?: string[];
}

/** By preset. Each is loaded when a model first needs it. The build makes modules of them, so they have no `with`. */
const TABLES: Record<string, () => Promise<{ default: Row[] }>> = {
  anthropic: onDemand(() => import("./data/anthropic.json")),
  azure: onDemand(() => import("./data/azure.json")),
  deepseek: onDemand(() => import("./data/deepseek.json")),
  google: onDemand(() => import("./data/google.json")),
  groq: onDemand(() => import("./data/groq.json")),
  mistral: onDemand(() => import("./data/mistral.json")),
  moonshot: onDemand(() => import("./data/moonshot.json")),
  openai: onDemand(() => import("./data/openai.json")),
  openrouter: onDemand(() => import("./data/openrouter.json")),
  together: onDemand(() => import("./data/together.json")),
  xai: onDemand(() => import("./data/xai.json")),
  zhipu: onDemand(() => import("./data/zhipu.json")),
};

/** Clouds that also serve other vendors' models, at those vendors' prices. */
const RESELLS: Record<string, string[]> = {
  azure: ["openai", "anthropic", "deepseek", "xai", "moonshot"],
  bedrock: ["anthropic", "openai", "xai"],
  google: ["anthropic"],
  vertex: ["google", "anthropic"],
};

const DATE = /-(20\d\d)-?(\d\d)-?(\d\d)(?=[-:]|$)/;

const rows = new WeakMap<Model, Row | undefined>();

/** Nothing until `loadRow` has been awaited for the model. */
export function rowOf(model: Model): Row | undefined {
  return rows.get(model);
}

export function loadRow(model: Model): Promise<void> | undefined {
  const { preset } = model.provider;
  return preset === undefined || rows.has(model) ? undefined : findRow(model, preset);
}

async function findRow(model: Model, preset: string): Promise<void> {
  const given = model.id.toLowerCase().replace(/^models\//, "");
  const id = presetOf(model.provider)?.cloud ? makersId(given) : given;
  const tables = await Promise.all([preset, ...(RESELLS[preset] ?? [])].map((name) => TABLES[name]?.()));
  rows.set(
    model,
    find(
      tables.flatMap((table) => table?.default ?? []),
      id,
    ),
  );
}

function find(table: Row[], id: string): Row | undefined {
  const dated = id.replace(DATE, "-$1-$2-$3");
  for (const name of [id, dated, id.replace(DATE, "")]) {
    const row = table.find((candidate) => candidate.id === name);
    if (row) return row;
  }
  for (const name of [id, dated]) {
    const row = table.find(({ match }) => match && new RegExp(match).test(name));
    // A relative may take other options, and a wrong word on those would never be corrected by an error.
    if (row) return { id, window: row.window, prices: row.prices };
  }
  return undefined;
}
