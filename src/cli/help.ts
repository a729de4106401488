import { table } from "./terminal/table.ts";

export function overviewOf(commands: Record<string, { summary: string }>): string {
  return `Keelson runs an LLM agent until the job is done.

Usage: keelson COMMAND [options]

${table(Object.entries(commands).map(([name, { summary }]) => [`  ${name}`, summary]))}

"keelson COMMAND --help" gives a command's options, and "keelson --version" the version.
Exit codes: 0 completed, 1 blocked, 2 bad usage or config, 3 paused, 130 aborted.`;
}
