// The flags that several commands share.
import { checkRunRequest } from "../config/run-shape.ts";
import type { Limits } from "../core/run.ts";
import { type Flags, type FlagValues, usageError } from "./command.ts";

export const PLACE_FLAGS = {
  config: {
    value: "FILE",
    help: "The config (default: $KEELSON_CONFIG, else keelson/keelson.json in your config folder)",
  },
  "state-dir": { value: "DIR", help: "Where sessions and key health are kept (default: $KEELSON_STATE_DIR)" },
  database: { value: "URL", help: "Keep them in PostgreSQL instead (default: $KEELSON_DATABASE_URL)" },
} as const satisfies Flags;

export const JSON_FLAG = { json: { help: "Print the result as one JSON object" } } as const satisfies Flags;

export const AGENT_FLAGS = {
  model: { value: "P/M", short: "m", help: "The provider and the model, in place of the config's" },
  cwd: { value: "DIR", help: "The folder to work in" },
  yes: { short: "y", help: "Approve every call that would ask" },
  allow: { value: "RULE", multiple: true, help: "Run such calls without asking, as in 'exec(npm test*)'" },
  forbid: { value: "RULE", multiple: true, help: "Never run such calls, even with --yes, as in 'read(.env*)'" },
  sandbox: { help: "Work without asking, with no network and no writes outside the folder" },
  plugin: { value: "MODULE", multiple: true, help: "Load tools and hooks, beside the config's plugins" },
} as const satisfies Flags;

export const CONTEXT_FLAG = {
  "no-context-files": { help: "Leave out AGENTS.md files and skills" },
} as const satisfies Flags;

export const SESSION_FLAGS = {
  session: { value: "ID", short: "s", help: "Go on from this session's history (default: a new session)" },
  continue: { short: "c", help: "Go on from this folder's latest session" },
} as const satisfies Flags;

export const LIMIT_FLAGS = {
  "max-steps": { value: "N", help: 'Stop after this many model replies ("none" lifts any limit)' },
  "max-tokens": { value: "N", help: "Stop after this many tokens, such as 500k" },
  "max-cost": { value: "USD", help: "Stop after this many dollars" },
  "max-duration": { value: "TIME", help: "Stop after this long, such as 90s, 10m or 2h" },
} as const satisfies Flags;

export const PROMPT_FLAGS = {
  system: { value: "TEXT", help: "The system prompt, in place of the config's" },
  thinking: { value: "LEVEL", help: "off, minimal, low, medium, high, xhigh or max" },
} as const satisfies Flags;

export const OUTPUT_FLAGS = {
  ...JSON_FLAG,
  events: { help: "Print each event as a line of JSON" },
  quiet: { short: "q", help: "Show no progress" },
} as const satisfies Flags;

export type PlaceFlags = FlagValues<typeof PLACE_FLAGS>;
export type AgentFlags = FlagValues<typeof AGENT_FLAGS>;
export type OutputFlags = FlagValues<typeof OUTPUT_FLAGS>;

/** By unit, what a number is multiplied by. */
type Units = Readonly<Record<string, number>>;

const COUNT: Units = { "": 1, k: 1e3, m: 1e6 };
const TIME: Units = { ms: 1, s: 1e3, m: 60e3, min: 60e3, h: 3600e3 };

const LIMITS: Record<keyof typeof LIMIT_FLAGS, { key: keyof Limits; units: Units; expected: string }> = {
  "max-steps": { key: "maxSteps", units: COUNT, expected: "a whole number, such as 50" },
  "max-tokens": { key: "maxTokens", units: COUNT, expected: "a whole number, such as 500000 or 500k" },
  "max-cost": { key: "maxCostUsd", units: { "": 1, usd: 1 }, expected: "dollars, such as 2.50" },
  "max-duration": { key: "maxDurationMs", units: TIME, expected: "a time with its unit, such as 90s, 10m or 2h" },
};

function amountOf(text: string, units: Units): number {
  const [, digits = "", unit = ""] = /^\$?([\d.,_]+) ?([a-z]*)$/.exec(text) ?? [];
  // A comma counts only between thousands: "2,50" may mean either of two things.
  const plain = /^[1-9]\d{0,2}([,_]\d{3})+(\.\d+)?$/.test(digits) ? digits.replace(/[,_]/g, "") : digits;
  return Number((Number(plain || Number.NaN) * Number(units[unit])).toPrecision(15));
}

/** `undefined` when no flag sets one. */
export function limitsOf(flags: FlagValues<typeof LIMIT_FLAGS>): Partial<Limits> | undefined {
  let limits: Partial<Limits> | undefined;
  for (const [flag, { key, units, expected }] of Object.entries(LIMITS)) {
    const text = flags[flag as keyof typeof LIMITS]?.trim().toLowerCase();
    if (text === undefined) continue;
    try {
      limits = checkRunRequest({ limits: { ...limits, [key]: text === "none" ? null : amountOf(text, units) } }).limits;
    } catch {
      throw usageError(`--${flag} must be ${expected}, or "none".`);
    }
  }
  return limits;
}
