import { expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";

const named = (name) => ({ type: "function", function: { name } });
const tools = [named(" read "), { name: "write" }];

test("eligibility drops nameless and disabled tools, and keeps unlisted ones", () => {
  const all = [...tools, {}, { name: "exec" }];
  const eligibility = [
    { toolName: "read", status: "installed-awaiting-approval" },
    { toolName: "exec", status: "disabled" },
  ];
  expect(policy.filterEligibleTools({ tools: all, eligibility })).toEqual(tools);
  expect(policy.filterEligibleTools({ tools: all, eligibility: [] })).toEqual(all);
});

test("Anthropic's tools take OpenAI's shape", () => {
  const convert = policy.normalizeAnthropicFunctionToolDefinition;
  expect(
    convert({ name: "f", description: " ", strict: false, input_schema: { a: 1 }, parameters: { b: 1 } }),
  ).toStrictEqual({
    type: "function",
    function: { name: "f", parameters: { a: 1 }, strict: false },
  });
  expect(convert({ name: "f" })?.function).toEqual({ name: "f", parameters: { type: "object", properties: {} } });
  expect([convert([]), convert(null), convert(tools[0]), convert({ a: 1 })]).toEqual([
    undefined,
    undefined,
    tools[0],
    { a: 1 },
  ]);
});

test("Anthropic's choices take OpenAI's shape", () => {
  const choices = [{ type: "auto" }, { type: "none" }, { type: "any" }, { type: "tool", name: "f" }, "odd", null];
  expect(choices.map((choice) => policy.normalizeAnthropicToolChoice(choice))).toEqual([
    "auto",
    "none",
    "required",
    named("f"),
    "odd",
    null,
  ]);
});

test.each([
  ["required", { requireAutoWhenThinking: true }, "auto"],
  ["required", { allowRequiredToolChoice: false }, "auto"],
  ["required", { allowRequiredToolChoice: false, requiredFallback: "none" }, "none"],
  [named("f"), { allowNamedToolChoice: false }, "required"],
  [named("f"), { allowNamedToolChoice: false, namedFallback: "auto" }, "auto"],
  [named("f"), { allowNamedToolChoice: false, allowRequiredToolChoice: false }, "auto"],
])("%j under %j is lowered to %s", (toolChoice, compatibility, lowered) => {
  expect(policy.applyToolChoiceCompatibility({ toolChoice, thinkingEnabled: true, compatibility })).toEqual({
    normalizedToolChoice: lowered,
    warnings: [expect.stringContaining(lowered)],
  });
});

test.each([undefined, "auto", "none"])("%s is never lowered", (toolChoice) => {
  const compatibility = { requireAutoWhenThinking: true, allowRequiredToolChoice: false, allowNamedToolChoice: false };
  expect(policy.applyToolChoiceCompatibility({ toolChoice, thinkingEnabled: true, compatibility })).toEqual({
    normalizedToolChoice: toolChoice,
    warnings: [],
  });
});

test("the choice decides which tools are offered", () => {
  const apply = (toolChoice, compatibility?) => policy.applyToolChoicePolicy({ tools, toolChoice, compatibility });
  expect(apply("odd")).toEqual({ tools, normalizedToolChoice: "odd", warnings: [] });
  expect(apply("none").tools).toEqual([]);
  expect(apply("required")).toMatchObject({ tools, extraSystemPrompt: expect.stringContaining("must call") });
  expect(apply(named("read"))).toMatchObject({ tools: [tools[0]], extraSystemPrompt: expect.stringContaining("read") });
  expect(apply(named("read"), { allowNamedToolChoice: false })).toMatchObject({
    tools,
    normalizedToolChoice: "required",
  });
});

test("a choice that cannot be met says why", () => {
  const eligibility = [{ toolName: "write", status: "disabled" }];
  const apply =
    (toolChoice, offered = tools) =>
    () =>
      policy.applyToolChoicePolicy({ tools: offered, toolChoice, eligibility });
  expect(apply("required", [])).toThrow("no tools");
  expect(apply(named(" "))).toThrow("names no tool");
  expect(apply(named("exec"))).toThrow('an unknown tool, "exec". Available tools: read.');
  expect(apply(named("write"))).toThrow("an ineligible tool");
});
