import { expect, test } from "vitest";
import * as policy from "../../packages/policy/src/index.ts";
import { Dice } from "../simulation/dice.ts";

const WORDS = [
  "the ",
  "ship ",
  "is ",
  "in ",
  "port",
  ". ",
  "\n",
  "\n\n",
  " ",
  "<b>",
  "[1]",
  "a < b",
  "`",
  "```\n",
  '"',
  "🙂",
  "{",
  "}",
];
const TAGS = policy.REASONING_TAGS.flatMap(({ open, close, wrappers = [] }) => [open ?? close, close, ...wrappers]);
const textOf = (dice, pieces, most) => dice.several(0, most, () => dice.pick(pieces)).join("");

function forSeeds(count, check) {
  for (let seed = 1; seed <= count; seed++) check(new Dice(seed), `seed ${seed}`);
}

function deltasOf(dice, text, longest = 9) {
  const deltas = [];
  for (let at = 0; at < text.length; at += deltas.at(-1).length)
    deltas.push(text.slice(at, at + dice.between(1, longest)));
  return deltas;
}

function argumentsOf(dice, depth = 0) {
  const value = () =>
    depth < 3 && dice.chance(0.4)
      ? argumentsOf(dice, depth + 1)
      : dice.pick([1, true, [2, 3], "{}", '{"a":1}', textOf(dice, WORDS, 4)]);
  return Object.fromEntries(dice.several(1, 3, () => [dice.pick(["a", "b"]), value()]));
}

test("reasoning is parted in the same way however the text is cut into deltas", () => {
  forSeeds(3000, (dice, seed) => {
    const whole = textOf(dice, [...WORDS, ...WORDS, ...TAGS, "<think>", "</think>", "<thi"], 16);
    const splitter = new policy.ReasoningSplitter();
    const pieces = [...deltasOf(dice, whole).flatMap((delta) => splitter.push(delta)), ...splitter.push("", true)];
    const heard = { text: "", reasoning: "" };
    for (const { type, text } of pieces) {
      if (type === "retract") heard.text = "";
      heard[type === "text" ? "text" : "reasoning"] += text;
    }
    expect(policy.splitReasoning(whole), seed).toMatchObject(heard);
  });
});

test("text with no markup and no loop is left alone", () => {
  forSeeds(200, (dice, seed) => {
    const text = textOf(dice, WORDS, 3000);
    const watch = new policy.RepetitionWatch();
    expect(policy.splitReasoning(text).text, seed).toBe(text);
    expect(policy.findLeakedCall({ text, tools: ["ship_it"] }), seed).toBeUndefined();
    expect(policy.isUnfinished({ text }), seed).toBe(false);
    expect(watch.push(text) ?? watch.end(true), seed).toBeUndefined();
  });
});

test("a loop is noticed soon after it begins, wherever that is", () => {
  forSeeds(100, (dice, seed) => {
    const unit = `again ${textOf(dice, WORDS, 300)}`;
    const loop = unit.repeat(Math.ceil(33_000 / unit.length));
    const watch = new policy.RepetitionWatch();
    const deltas = deltasOf(dice, textOf(dice, WORDS, 2000) + loop, 300);
    expect(
      deltas.some((delta) => watch.push(delta)),
      seed,
    ).toBe(true);
  });
});

test("half of a call's arguments is never made whole", () => {
  forSeeds(300, (dice, seed) => {
    const json = JSON.stringify(argumentsOf(dice));
    for (let end = 1; end < json.length; end++) {
      const half = json.slice(0, end);
      const stream = deltasOf(dice, half).reduce(policy.followArguments, undefined);
      const candidates = [half, JSON.stringify(half), `${half}</tool_call>`, stream.doubtful ? "" : stream.latest];
      expect(candidates.map(policy.unquoteArguments).find(Boolean), `${seed}: ${half}`).toBeUndefined();
    }
  });
});

test("arguments that are sent again with each delta come out whole", () => {
  forSeeds(500, (dice, seed) => {
    const json = JSON.stringify(argumentsOf(dice));
    const growing = deltasOf(dice, json).map((_, at, all) => all.slice(0, at + 1).join(""));
    expect(growing.reduce(policy.followArguments, undefined).latest, seed).toBe(json);
  });
});

test("arguments that fit their schema are untouched, and the same with values as strings come back", () => {
  const schemaOf = (value) => {
    if (Array.isArray(value)) return { type: "array", items: schemaOf(value[0]) };
    if (typeof value !== "object") return { type: typeof value };
    return { type: "object", properties: mapValues(value, schemaOf) };
  };
  const mapValues = (object, change) =>
    Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
  forSeeds(500, (dice, seed) => {
    const args = argumentsOf(dice);
    const quoted = mapValues(args, (value) => (typeof value === "string" ? value : JSON.stringify(value)));
    expect(policy.fitArguments(args, schemaOf(args)), seed).toBe(args);
    expect(policy.fitArguments(quoted, schemaOf(args)), seed).toEqual(args);
  });
});
