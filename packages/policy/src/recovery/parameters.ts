import type { RequestFacts } from "./situation.ts";
import type { Failure, Lessons, ThinkingLevel } from "./types.ts";

export const THINKING_LEVELS: readonly ThinkingLevel[] = Object.freeze([
  "off",
  "minimal",
  "low",
  "medium",
  "high",
  "xhigh",
  "max",
]);

const MOST_SCHEMAS = 200;
const OUTPUT_CAP = /max_?(completion_|output_?|new_)?tokens$/i;
const THINKING = /reasoning|thinking|effort|budget_tokens/i;

/** How to change the next request after a parameter was refused. `undefined` when nothing would change. */
export function lessonFromRefusal({ parameter }: Failure, request: RequestFacts): Lessons | undefined {
  if (!parameter) return undefined;
  const { name, replacement, max, allowed, required } = parameter;
  if (OUTPUT_CAP.test(name) && max && max < (request.maxOutputTokens ?? Infinity)) return { maxOutputTokens: max };

  const { thinking, refusedThinking = [] } = request;
  if (thinking && THINKING.test(name) && !replacement) {
    const refused = [thinking, ...refusedThinking];
    const hasChoice = allowed?.length || max || required;
    return { thinking: { [thinking]: hasChoice ? nearestLevel(thinking, allowed, refused) : null } };
  }

  if (!request.sentRefusedParameter) return undefined;
  // A value that is refused although it is under the ceiling is too low.
  const known = request.lessons?.parameters?.[name];
  const isUnder =
    (OUTPUT_CAP.test(name) && request.maxOutputTokens) || (known && "value" in known && known.value === max);
  const change = replacement ? { rename: replacement } : max === undefined || isUnder ? null : { value: max };
  return { parameters: { [name]: change } };
}

/** What a model that takes only these thinking levels would teach by refusing the others. */
export function lessonsFromLevels(taken: readonly string[]): Lessons {
  const refused = THINKING_LEVELS.filter((level) => !taken.includes(level));
  return { thinking: Object.fromEntries(refused.map((level) => [level, nearestLevel(level, undefined, refused)])) };
}

/** The highest allowed level below the refused one, else the lowest above it. */
function nearestLevel(
  level: ThinkingLevel,
  allowed: string[] | undefined,
  refused: ThinkingLevel[],
): ThinkingLevel | null {
  const offered = allowed?.map((value) => value.toLowerCase().replace(/^(none|disabled)$/, "off"));
  const usable = (other: ThinkingLevel): boolean => !refused.includes(other) && (offered?.includes(other) ?? true);
  const position = THINKING_LEVELS.indexOf(level);
  const lower = THINKING_LEVELS.slice(1, position).findLast(usable);
  return lower ?? THINKING_LEVELS.slice(position + 1).find(usable) ?? null;
}

export function mergeLessons(known: Lessons, learnt: Lessons): Lessons {
  return {
    ...known,
    ...learnt,
    thinking: { ...known.thinking, ...learnt.thinking },
    parameters: { ...known.parameters, ...learnt.parameters },
    ...(learnt.refusedSchemas && {
      refusedSchemas: [...new Set([...(known.refusedSchemas ?? []), ...learnt.refusedSchemas])].slice(-MOST_SCHEMAS),
    }),
  };
}

/** The level to send in place of `wanted`, after what the model has refused. */
export function resolveThinkingLevel(wanted: ThinkingLevel | undefined, lessons: Lessons): ThinkingLevel | undefined {
  let level = wanted;
  for (let hops = 0; level && hops < THINKING_LEVELS.length; hops++) {
    const instead = lessons.thinking?.[level];
    if (instead === undefined) return level;
    level = instead ?? undefined;
  }
  return undefined;
}
