import * as policy from "../../packages/policy/src/index.ts";

/** Freezes plain data all the way down, so that any write to it throws. */
export function deepFreeze<Value>(value: Value): Value {
  const pending: unknown[] = [value];
  while (pending.length > 0) {
    const next = pending.pop();
    if (typeof next !== "object" || next === null || Object.isFrozen(next)) continue;
    for (const child of Object.values(Object.freeze(next))) pending.push(child);
  }
  return value;
}

/** The package, with every argument frozen on the way in: each test of behaviour is also a test of immutability. */
export const frozenPolicy = new Proxy(
  { ...policy },
  {
    get(exports, name) {
      const value = exports[name];
      return typeof value === "function" ? (...args) => value(...deepFreeze(args)) : value;
    },
  },
);
