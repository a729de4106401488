// The models that a request may name.
import type { Settings } from "../config/types.ts";

/** The chain first, then the other models that the config describes. */
export function modelsOf({ model, fallbacks, providers }: Settings): string[] {
  const described = Object.entries(providers).flatMap(([name, { models = {} }]) =>
    Object.keys(models).map((id) => `${name}/${id}`),
  );
  return [...new Set([...(model ? [model] : []), ...fallbacks, ...described])];
}

export function providersOf(settings: Settings): string[] {
  const inChain = modelsOf(settings).map((model) => model.slice(0, model.indexOf("/")));
  return [...new Set([...inChain, ...Object.keys(settings.providers)])];
}

export function isServed(model: string, settings: Settings): boolean {
  return providersOf(settings).some((name) => model.startsWith(`${name}/`) && model.length > name.length + 1);
}
