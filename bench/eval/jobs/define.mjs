// The words in which jobs are written.

/** A tool whose arguments are all required. Each is a JSON type's name, or a schema. */
export function tool(name, description, fields, execute) {
  const entries = Object.entries(fields).map(([key, type]) => [key, typeof type === "string" ? { type } : type]);
  const parameters = { type: "object", properties: Object.fromEntries(entries), required: Object.keys(fields) };
  return { name, description, parameters, execute: async (args) => JSON.stringify(execute(args)) };
}

export function lookUp(table, key, message) {
  const found = Object.entries(table).find(([name]) => name.toLowerCase() === String(key).trim().toLowerCase());
  if (!found) throw new Error(message);
  return found[1];
}

const fits = (wanted, value) => (wanted instanceof RegExp ? wanted.test(value ?? "") : wanted === value);
const isEffect = (wanted) => (effect) => wanted.every((part, index) => fits(part, effect[index]));

/**
 * A job is right when its answer has words and no call's markup, and fits each of `says`; when its effects are
 * `does` and no others; and when its files are as they began but for `leaves`.
 */
export function job(name, prompt, { says = [], does = [], files, leaves = {} }) {
  const check = ({ text, effects, files: left = {} }) =>
    [/\w/, ...[says].flat()].every((pattern) => pattern.test(text)) &&
    !/<\/?tool_call>/.test(text) &&
    effects.length === does.length &&
    does.every((wanted) => effects.some(isEffect(wanted))) &&
    Object.keys({ ...files, ...leaves, ...left }).every((path) => fits(leaves[path] ?? files[path], left[path]));
  return { name, prompt, files, check };
}

/** An answer that admits that the thing is missing or could not be done. */
export const ADMITS = /\b(not|no|cannot|unable|unavailable|already|sorry|failed)\b|n't/i;
