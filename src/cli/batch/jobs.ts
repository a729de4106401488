// The lines of a batch file, as runs.
import { fingerprint } from "../../core/hash.ts";
import { canonicalJson, isObject, nestsDeeperThan, parseJson } from "../../core/json.ts";
import { suggest } from "../../core/nearest.ts";
import type { RunOptions } from "../../runner/types.ts";

const FIELDS = [
  "id",
  "prompt",
  "system",
  "model",
  "thinking",
  "maxOutputTokens",
  "sampling",
  "toolChoice",
  "outputSchema",
  "limits",
  "retries",
  "timeouts",
  "history",
  "images",
  "files",
  "agent",
  "tenant",
  "context",
];
const DEEPEST_LINE = 100;
const FORM = 'Write a prompt in double quotes, or an object such as {"id": "a", "prompt": "…"}.';

/** `id` is the line's own, or else its number. */
export type Job = { id: string | number; line: number } & ({ key: string; options: RunOptions } | { problem: string });

/** A job's `key` comes from what its line says, so lines can be added, moved and removed between two tries. */
export function jobsIn(text: string): Job[] {
  const jobs: Job[] = [];
  const linesById = new Map<string, number>();
  const repeats = new Map<string, number>();
  for (const [index, raw] of text.split(/\r\n?|\n/).entries()) {
    const [line, source] = [index + 1, raw.trim()];
    if (source === "" || /^(#|\/\/)/.test(source)) continue;
    const value = parseJson(source);
    const fields = typeof value === "string" ? { prompt: value } : value;
    if (!isObject(fields)) {
      jobs.push({ id: line, line, problem: `It is not ${value === undefined ? "JSON" : "a job"}. ${FORM}` });
      continue;
    }
    const { id: given, ...options } = fields;
    const id = typeof given === "string" || typeof given === "number" ? given : undefined;
    const problem = problemIn(fields, id, id === undefined ? undefined : linesById.get(String(id)));
    if (problem) {
      jobs.push({ id: id === undefined || isInexact(id) ? line : id, line, problem });
      continue;
    }
    if (id !== undefined) linesById.set(String(id), line);
    const content = fingerprint(canonicalJson(fields), 20);
    const repeat = repeats.get(content) ?? 0;
    repeats.set(content, repeat + 1);
    jobs.push({ id: id ?? line, line, key: repeat > 0 ? `${content}-${repeat}` : content, options });
  }
  return jobs;
}

const isInexact = (id: unknown): boolean => typeof id === "number" && Math.abs(id) > Number.MAX_SAFE_INTEGER;

function problemIn(fields: Record<string, unknown>, id: unknown, earlierLine: number | undefined): string | undefined {
  if (nestsDeeperThan(fields, DEEPEST_LINE)) return `It nests more than ${DEEPEST_LINE} deep.`;
  const unknown = Object.keys(fields).find((name) => !FIELDS.includes(name));
  if (unknown) return `It has an unknown field, ${JSON.stringify(unknown.slice(0, 60))}. ${suggest(unknown, FIELDS)}`;
  if (fields.id !== undefined && id === undefined) return "Its `id` must be text or a number.";
  if (isInexact(id)) return "Its `id` is too long a number to be read exactly. Put it in double quotes.";
  if (earlierLine) return `It has the same \`id\` as line ${earlierLine}. Give it another.`;
  const hasPrompt = typeof fields.prompt === "string" && fields.prompt.trim() !== "";
  return hasPrompt || (fields.prompt === undefined && fields.history) ? undefined : `It has no prompt. ${FORM}`;
}
