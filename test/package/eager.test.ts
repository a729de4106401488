// The build's rewrite of a first answer's functions must change nothing that they do.
import { expect, test } from "vitest";
import { withEagerFunctions } from "../../scripts/eager.mjs";

const everyOffset = { has: () => true };
const run = async (code) => (await import(`data:text/javascript,${encodeURIComponent(code)}`)).default;

test.each([
  ["neighbours that have no semicolon", "let x = 1\nfunction g() {}\n[2].map(g)\nexport default x", 1],
  ["a method named __proto__", "export default Object.keys({ __proto__() {} });", ["__proto__"]],
  [
    "a declaration that is used above it",
    "export default twice(2); function twice(n) { return add(n, n); function add(a, b) { return a + b } }",
    4,
  ],
  ["a first line for the shell", "#!/usr/bin/env node\nexport default one(); function one() { return 1; }", 1],
  [
    "an arrow that gives an object, or a sequence",
    "const f = (a) => ({ a }); const g = () => (1, 2); export default [f(1), g()];",
    [{ a: 1 }, 2],
  ],
  [
    "defaults, patterns and rests",
    "const f = ({ a = () => 1 } = {}, ...more) => [a(), more]; export default f(undefined, 2);",
    [1, [2]],
  ],
  [
    "an arrow that uses this",
    "const o = { n: 3, get() { return [1].map(() => this.n); } }; export default o.get();",
    [3],
  ],
  ["an arrow that uses arguments", "function f() { return (() => arguments[0])(9); } export default f(1);", 1],
  [
    "an arrow that uses new.target",
    "function F() { return { is: (() => !!new.target)() }; } export default new F().is;",
    true,
  ],
  [
    "a method that uses super",
    "const o = { __proto__: { n: () => 5 }, n() { return super.n(); } }; export default o.n();",
    5,
  ],
  [
    "async and generator methods",
    "const o = { async *'a.b'() { yield 1; }, async c() { return 2; } }; export default [(await o['a.b']().next()).value, await o.c()];",
    [1, 2],
  ],
  [
    "getters, shorthands and holes",
    "const n = 1; const f = () => { const [, b] = [0, { n, get m() { return 2; } }]; return { ...b }; }; export default f();",
    { n: 1, m: 2 },
  ],
  [
    "names, which stack traces show",
    "const f = () => {}; function g() {} export default [f.name, g.name, { h() {} }.h.name];",
    ["f", "g", "h"],
  ],
  ["text beyond ASCII before a function", "const s = '请😀'; const f = () => s; export default f();", "请😀"],
])("keeps %s", async (_what, code, expected) => {
  const rewritten = withEagerFunctions(code, everyOffset);
  expect([await run(code), await run(rewritten)]).toEqual([expected, expected]);
});

test("brackets the functions that were called, and no others", () => {
  const code = "function used() {}\nfunction unused() {}\nconst o = { m() {}, a: () => 1 };";
  const called = new Set(["used() {}", "m() {}", "=> 1"].map((end) => code.indexOf(end) + end.length));
  expect(withEagerFunctions(code, called)).toBe(
    "var used = (function () {});\n;\nfunction unused() {}\nconst o = { m: (function () {}), a: (function () {return (1);}) };",
  );
});
