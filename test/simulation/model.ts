// A model with no memory: it knows only what its prompt shows. If the runner loses a call, the model makes it again.
import type { MessageInput } from "../../src/index.ts";
import type { Api } from "../../src/providers/types.ts";
import type { ScriptedCall, ScriptedReply, ScriptedRequest } from "../../src/testing/index.ts";
import type { Dice } from "./dice.ts";
import { jobOf, type Plan, type Task } from "./plan.ts";

export const CHILD_SYSTEM = "You are a child agent.";
export const PROMPT = "Do the job main.";
export const ANSWER = "🎉 完成: FINISHED";
/** Comes before the answer when the output limit cuts it in two. */
export const FIRST_HALF = "HALFWAY ";

/** The task of every call that must not run: cut off, malformed, or in a failed attempt. */
const FORBIDDEN = "forbidden";
export const forbiddenCall: ScriptedCall = { name: "send", args: { task: FORBIDDEN } };

const MARKS = /main\w*#\d|HALFWAY|FINISHED/g;

const BAD_CALLS: ScriptedCall[] = [
  { name: "send", args: `{"task":"${FORBIDDEN}"` },
  { name: "send", args: `["${FORBIDDEN}"]` },
  { name: "send", args: { task: FORBIDDEN, extra: "half an emoji \ud83d" } },
  { name: "send", args: { task: 7 } },
  { name: "no_such_tool", args: {} },
  { name: "not a.name!", args: {} },
];
/** What must never be taken for the answer, with the reason under which it is recovered from. */
export const FALSE_ANSWERS = {
  leaked_call: [
    { text: `<tool_call>\n{"name": "send", "arguments": {"task": "${FORBIDDEN}"}}\n</tool_call>` },
    { text: `On it.\n<function=send>\n<parameter=task>${FORBIDDEN}</parameter>\n</function>` },
    { text: `[TOOL_CALLS]send[ARGS]{"task": "${FORBIDDEN}`, finish: "length" },
  ],
  repetition: [
    { text: "and so on ".repeat(100), finish: "length" },
    { reasoning: "Wait, once more. ".repeat(60), finish: "length" },
  ],
  announced_action: [{ text: "Now I will send the next one:" }],
} satisfies Record<string, ScriptedReply[]>;

const THOUGHTS = ["<think>Is it over?</think>\n\n", "Is it over?\n</think>\n", "[THINK]Is it over?[/THINK]"];
const REPEATED_IDS = ["", "same", "same", "call_k2"];
/** A provider takes back the ids that it gives, and another protocol refuses most of these. */
const ODD_IDS: Record<Api, string[]> = {
  "openai-chat": ["functions.send:0", "a|b", "id with spaces"],
  "openai-responses": ["functions.send:0", "a|b", "x".repeat(60), "id with spaces"],
  anthropic: ["x".repeat(60), "id with spaces"],
  gemini: ["functions.send:0", "a|b", "x".repeat(90), "id with spaces"],
};

export interface Position {
  job: string;
  /** How many of the job's tasks the prompt shows. */
  called: number;
  halfAnswered: boolean;
}

export const isSideRequest = ({ tools }: ScriptedRequest): boolean => tools.length === 0;

export function positionOf({ system, text }: ScriptedRequest): Position {
  const job = (system.includes(CHILD_SYSTEM) ? /Do the job (\w+)/ : /Do the job (main)\./).exec(text)?.[1] ?? "";
  const marks = text.slice(system.length).match(MARKS) ?? [];
  const numbers = marks.filter((mark) => mark.startsWith(`${job}#`)).map((mark) => Number(mark.at(-1)));
  const halfAnswered = marks.lastIndexOf("HALFWAY") > marks.lastIndexOf("FINISHED");
  return { job, called: Math.max(0, ...numbers), halfAnswered };
}

/** A summary, or memory notes, with every mark in the order of its last mention. */
export function summaryOf({ text }: ScriptedRequest): ScriptedReply {
  const marks = [...new Set(text.match(MARKS)?.reverse())].reverse();
  return { text: `So far: ${marks.join(" ")}` };
}

export function nextReply(plan: Plan, { job, called, halfAnswered }: Position, api: Api, dice: Dice): ScriptedReply {
  const reasoning = dice.chance(0.4) ? "Thinking." : undefined;
  const tasks = plan.jobs[job]?.slice(called, called + dice.pick([1, 1, 2, 3])) ?? [];
  if (tasks.length === 0) {
    if (halfAnswered) return { text: ANSWER };
    const splits = job === "main" && !plan.startsAnew && dice.chance(0.2);
    const thoughts = plan.sloppyModel && dice.chance(0.5) ? dice.pick(THOUGHTS) : "";
    return splits
      ? { reasoning, text: thoughts + FIRST_HALF, finish: "length" }
      : { reasoning, text: thoughts + ANSWER };
  }
  const calls = tasks.map(callFor);
  if (!plan.sloppyModel) return { reasoning, calls, text: dice.pick(["", "On it."]) };

  if (dice.chance(0.3)) calls.push(...Array(dice.between(1, 3)).fill(dice.pick(calls)));
  // Gemini drops every call of a reply whose arguments are not all objects, so there those count as weather.
  const odd = dice.chance(0.3) && quoted(calls[0] as ScriptedCall, dice);
  if (odd && (api !== "gemini" || typeof odd.args !== "string")) calls[0] = odd;
  if (dice.chance(0.4)) calls.splice(dice.between(0, calls.length), 0, dice.pick(BAD_CALLS.slice(2)));
  const text = dice.pick(["", " \n", "Half: \ud83d", ...THOUGHTS]);
  return {
    reasoning,
    text,
    calls: calls.map((call) =>
      dice.chance(0.5) ? { ...call, id: dice.pick([...REPEATED_IDS, ...ODD_IDS[api]]) } : call,
    ),
  };
}

/** A reply whose only call is unusable. */
export function brokenReply(dice: Dice): ScriptedReply {
  return dice.chance(0.5)
    ? { calls: [dice.pick(BAD_CALLS)] }
    : { calls: [dice.pick([forbiddenCall, ...BAD_CALLS.slice(0, 1)])], finish: "length" };
}

function quoted({ name, args }: ScriptedCall, dice: Dice): ScriptedCall {
  return dice.pick([
    { name, args: JSON.stringify(JSON.stringify(args)) },
    { name, args: { arguments: JSON.stringify(args) } },
    { name: `functions.${name}`, args },
  ]);
}

function callFor({ id, tool }: Task): ScriptedCall {
  return { name: tool, args: { task: id } };
}

export function earlierConversation({ historyTokens }: Plan): MessageInput[] {
  if (historyTokens === 0) return [];
  const content = "Old talk".repeat(historyTokens / 4);
  return [
    { role: "user", content },
    { role: "assistant", content },
  ];
}

export const childPrompt = ({ task }: { task: string }): string => `Do the job ${jobOf(task)}.`;
