import { quoted } from "../config/mistake.ts";
import type { KeelsonError } from "../core/errors.ts";
import { nearest } from "../core/nearest.ts";
import { usageError } from "./command.ts";
import { table } from "./terminal/table.ts";

export function overviewOf(commands: Record<string, { summary: string }>): string {
  return `Keelson runs an LLM agent until the job is done.

Usage: keelson COMMAND [options]

${table(Object.entries(commands).map(([name, { summary }]) => [`  ${name}`, summary]))}

"keelson COMMAND --help" gives a command's options, and "keelson --version" the version.
Exit codes: 0 completed, 1 blocked, 2 bad usage or config, 3 paused, 130 aborted.`;
}

export function unknownCommand(name: string, names: string[]): KeelsonError {
  const meant = /\s/.test(name) ? 'run "…"' : nearest(name, names);
  const cure = meant ? `Did you mean: keelson ${meant}` : `Use one of: ${names.join(", ")}.`;
  return usageError(`Unknown command ${quoted(name)}. ${cure}`);
}
