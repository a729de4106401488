import { quoted } from "../config/mistake.ts";
import type { KeelsonError } from "../core/errors.ts";
import { nearest } from "../core/nearest.ts";
import { usageError } from "./command.ts";

export function unknownCommand(name: string, names: string[]): KeelsonError {
  const meant = /\s/.test(name) ? 'run "…"' : nearest(name, names);
  const cure = meant ? `Did you mean: keelson ${meant}` : `Use one of: ${names.join(", ")}.`;
  return usageError(`Unknown command ${quoted(name)}. ${cure}`);
}
