import { table } from "./terminal/table.ts";

interface Described {
  usage: string[];
  about: string;
  flags: Readonly<Record<string, { short?: string; value?: string; help: string }>>;
}

export function helpOf(name: string, { usage, about, flags }: Described): string {
  const forms = usage.map((form) => `keelson ${name} ${form}`.trim());
  const options = Object.entries(flags).map(([flag, { short, value = "", help }]) => [
    `  ${short ? `-${short},` : "   "} --${flag} ${value}`,
    help,
  ]);
  return `Usage: ${forms.join("\n       ")}\n\n${about}\n\nOptions:\n${table(options)}`;
}
