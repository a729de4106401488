import { KeelsonError } from "./errors.ts";

/** Of a step's value, a signal's payload or a decision's arguments, as JSON. */
const LONGEST_VALUE_CHARS = 1_000_000;
const DEEPEST = 100;

/**
 * Returns a copy of a value that comes back from JSON as it went in. Anything else is refused, since it would be
 * something else after a restart. A field that is `undefined` counts as absent.
 */
export function checkStorable(value: unknown, what: string, mostChars = LONGEST_VALUE_CHARS): unknown {
  let chars = 0;
  const refuse = (problem: string): never => {
    throw new KeelsonError("usage", `${what} must be JSON that can be stored, but ${problem}`);
  };

  function copy(inner: unknown, path: string, depth: number): unknown {
    chars += typeof inner === "string" ? inner.length + 2 : 2;
    if (chars > mostChars) refuse(`it is over ${mostChars} characters long. Keep it elsewhere, and pass its id.`);
    if (inner === null || typeof inner === "string" || typeof inner === "boolean" || Number.isFinite(inner))
      return inner;
    if (depth > DEEPEST) refuse(`it holds itself, or nests deeper than ${DEEPEST} levels.`);
    if (Array.isArray(inner)) return Array.from(inner, (item, index) => copy(item, `${path}[${index}]`, depth + 1));
    const prototype = typeof inner === "object" ? Object.getPrototypeOf(inner) : undefined;
    if (prototype === undefined || (prototype !== null && Object.getPrototypeOf(prototype) !== null)) {
      const kind =
        prototype?.constructor?.name ?? (typeof inner === "number" || inner === undefined ? inner : typeof inner);
      refuse(
        `${path.replace(/^\./, "").slice(0, 200) || "it"} is of the kind ${kind}. Use plain objects, arrays, text and numbers.`,
      );
    }
    const fields = Object.entries(inner as object).filter(([, field]) => field !== undefined);
    for (const [key] of fields) chars += key.length + 3;
    return Object.fromEntries(fields.map(([key, field]) => [key, copy(field, `${path}.${key}`, depth + 1)]));
  }

  return value === undefined ? undefined : copy(value, "", 0);
}
