import { type Lessons, lessonsFromLevels, mergeLessons } from "@keelson/policy";
import { promptTokens, type Usage } from "../../core/usage.ts";
import { defaultMaxTokens, thinksBetweenTools } from "../families.ts";
import { presetOf } from "../presets.ts";
import type { Model, ModelFacts, Price } from "../types.ts";
import { reportedWindow } from "./local-window.ts";
import { loadRow, type Row, rowOf, type Tariff } from "./table.ts";

/** Whether a model thinks is slow to tell and seldom matters, so that is left to `thinksUnasked`. */
export type Facts = Omit<ModelFacts, "thinks">;

const FREE: Price = { input: 0, output: 0 };

const presumed = new WeakMap<Model, Lessons | undefined>();

/** What the config says, then what the server or the catalogue has said so far. */
export function knownFacts(model: Model): Facts {
  const row = rowOf(model);
  const price = model.cost ?? (presetOf(model.provider)?.local ? FREE : undefined);
  const demandsCap = model.provider.api === "anthropic";
  const facts: Facts = {
    contextWindow: model.contextWindow ?? reportedWindow(model) ?? row?.window,
    maxOutputTokens: model.maxOutputTokens ?? (demandsCap ? defaultMaxTokens(model) : undefined),
    outputLimit: model.maxOutputTokens ?? (demandsCap ? row?.output : undefined),
  };
  const tariffs = price ? [price] : row?.prices;
  if (tariffs) facts.costOf = (usage) => costAt(priceFor(tariffs, usage), usage);
  return facts;
}

export async function loadFacts(model: Model): Promise<Facts> {
  await loadRow(model);
  return knownFacts(model);
}

/** What the model's errors have taught, on top of what the catalogue spares it from having to teach. */
export function withKnownLessons(model: Model, learnt: Lessons): Lessons {
  const row = rowOf(model);
  if (row && !presumed.has(model)) presumed.set(model, lessonsIn(row, model));
  const known = presumed.get(model);
  return known ? mergeLessons(known, learnt) : learnt;
}

function lessonsIn({ levels, refuses = [] }: Row, model: Model): Lessons | undefined {
  if (!levels && refuses.length === 0) return undefined;
  const taken = levels && thinksBetweenTools(model) ? ["off", ...levels] : levels;
  return {
    ...(taken && lessonsFromLevels(taken)),
    parameters: Object.fromEntries(refuses.map((name) => [name, null])),
  };
}

/** The size of the prompt picks the tier, which then holds for every token of the request. */
function priceFor(tariffs: Tariff[], usage: Usage): Price {
  const applies = ({ above = -1, from, hours }: Tariff): boolean =>
    promptTokens(usage) > above && (!from || Date.now() >= Date.parse(from)) && (!hours || isNowWithin(hours));
  return tariffs.findLast(applies) ?? FREE;
}

function isNowWithin([start = "", end = ""]: string[]): boolean {
  const time = new Date().toISOString().slice(11, 16);
  return start < end ? time >= start && time < end : time >= start || time < end;
}

function costAt({ input, output, cacheRead = input, cacheWrite = input }: Price, usage: Usage): number {
  const cached = usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return (usage.input * input + usage.output * output + cached) / 1e6;
}
