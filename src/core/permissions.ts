// What a run's tools may do: its rules and its sandbox.

export type Verdict = "deny" | "ask" | "allow";

/** A rule is a tool's name, in which `*` is any text, or a built-in's name with a pattern: `exec(npm test*)`. */
export type Rules = Partial<Record<Verdict, string[]>>;

export interface SandboxSettings {
  /** Folders that commands may write in, beside the workspace. */
  writable?: string[];
  network?: boolean;
}

export interface ToolSettings {
  approval: "ask" | "allow" | "deny";
  rules?: Rules;
  sandbox?: boolean | SandboxSettings;
}

/** The guards that a run began with. They are stored, so that a resume keeps them. */
export interface Guards extends Omit<ToolSettings, "approval"> {
  plugins?: string[];
}

export interface Permissions extends Guards, Pick<ToolSettings, "approval"> {}

export interface Rule {
  text: string;
  tool: string;
  pattern?: string;
}

export interface Ruling {
  verdict: Verdict;
  reason: string;
}

/** Strongest first. */
export const VERDICTS: readonly Verdict[] = ["deny", "ask", "allow"];
export const RULE_FORM =
  'a rule such as "exec(npm test*)", "edit(src/**)" or a tool\'s name. Only exec, read, write, edit, grep and glob take a pattern';

const RULE = /^(?:([\w*-]+)|(exec|read|write|edit|grep|glob)\s*\((.*\S.*)\))$/s;

export function parseRule(text: string): Rule | undefined {
  const [, name, tool = name, pattern] = RULE.exec(text) ?? [];
  return tool === undefined ? undefined : { text, tool, pattern: pattern?.trim() };
}

/** Whether `text` is `pattern`, in which `*` is any text. It never backtracks. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === pattern;
  let at = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.startsWith(first) && text.endsWith(last) && text.length - last.length >= at;
}

export function rulesFor(rules: Rules | undefined, verdict: Verdict, tool: string): Rule[] {
  return (rules?.[verdict] ?? [])
    .flatMap((text) => parseRule(text) ?? [])
    .filter((rule) => matchesWildcard(rule.tool, tool));
}

/** The strongest rule that is about every call of a tool. */
export function ruleOnTool(rules: Rules | undefined, tool: string): Ruling | undefined {
  if (!rules) return undefined;
  for (const verdict of VERDICTS) {
    const rule = rulesFor(rules, verdict, tool).find(({ pattern }) => pattern === undefined);
    if (rule) return byRule(verdict, rule.text);
  }
  return undefined;
}

/** The rules and plugins of both, and a sandbox if either has one. `undefined` when that is nothing. */
export function joinGuards(older: Guards | undefined, newer: Guards): Guards | undefined {
  const union = (a: string[] = [], b: string[] = []): string[] => [...new Set([...a, ...b])];
  const guards: Guards = {};
  if (older?.rules || newer.rules) {
    guards.rules = Object.fromEntries(VERDICTS.map((name) => [name, union(older?.rules?.[name], newer.rules?.[name])]));
  }
  const sandboxes = [newer.sandbox, older?.sandbox].filter(Boolean);
  if (sandboxes.length > 0) guards.sandbox = sandboxes.find((sandbox) => sandbox !== true) ?? true;
  if (older?.plugins?.length || newer.plugins?.length) guards.plugins = union(older?.plugins, newer.plugins);
  return Object.keys(guards).length > 0 ? guards : undefined;
}

export function byRule(verdict: Verdict, rule: string): Ruling {
  const says = { deny: "forbids it", ask: "asks for approval", allow: "allows it" }[verdict];
  return { verdict, reason: `The rule ${rule} ${says}.` };
}
