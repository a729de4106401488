// One generated story is written in each format, repaired, and judged by a strict provider written for this test.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";
import { blocks, chat, responses, user } from "./histories.ts";

const id = fc.constantFrom("a", "b", "c", "a_2", "__proto__", "");
const step = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({ calls: fc.array(id, { maxLength: 3 }), thinks: fc.boolean(), failed: fc.boolean() }),
  },
  { weight: 5, arbitrary: fc.record({ answers: id }) },
  { weight: 2, arbitrary: fc.constantFrom({ user: true }, { says: true }, { junk: null }, { junk: 7 }) },
);
const story = fc.array(step, { maxLength: 24, size: "max" });
const stop = fc.constantFrom({}, { stopReason: "stop" }, { stopReason: "aborted" });

// `read` gives what a provider sees in an item: the calls it makes, the id it answers, or that it is empty.
const FORMATS = {
  chat: {
    write: { calls: ({ calls }) => [chat.calls(...calls)], result: chat.result, says: chat.say() },
    repair: policy.repairOpenAiChatConversation,
    read: (message) => ({
      calls: message.tool_calls?.map((call) => call.id),
      answers: message.tool_call_id,
      invalid: message.tool_calls?.length === 0 || (!message.content && !message.tool_calls),
    }),
  },
  responses: {
    write: {
      calls: ({ calls, thinks }) => [...(thinks ? [responses.think()] : []), ...calls.map(responses.call)],
      result: responses.result,
      says: responses.say(),
    },
    repair: policy.repairOpenAiResponsesItems,
    read: (item, next) => ({
      calls: item.type === "function_call" ? [item.call_id] : undefined,
      answers: item.type === "function_call_output" ? item.call_id : undefined,
      sameTurn: item.role !== "user",
      invalid: item.type === "reasoning" && !["reasoning", "function_call", "message"].includes(next?.type),
    }),
  },
  blocks: {
    write: {
      calls: ({ calls, failed }) => [{ ...blocks.calls(...calls), stopReason: failed ? "error" : "toolUse" }],
      result: blocks.result,
      says: blocks.assistant(blocks.text()),
    },
    repair: (messages) => policy.sanitizeToolUseResultPairing(policy.sanitizeToolCallInputs(messages)),
    read: (message) => ({
      calls: message.role === "assistant" ? message.content.flatMap((block) => block.id ?? []) : undefined,
      answers: message.toolCallId,
    }),
  },
};

function write(steps, format) {
  return steps.flatMap((step, at) => {
    if (step.calls) return format.write.calls(step);
    if ("answers" in step) return [format.write.result(step.answers, `real ${at}.`)];
    return step.user ? [user(`user ${at}.`)] : [step.says ? format.write.says : step.junk];
  });
}

/** Why a strict provider would refuse the history, if it would. */
function refusal(history, format) {
  const open = new Set();
  let answering = false;
  for (const [at, item] of history.entries()) {
    const { calls = [], answers, sameTurn, invalid } = format.read(item, history[at + 1]);
    if (invalid) return `item ${at} is not valid`;
    if (answers !== undefined && !open.delete(answers)) return `item ${at} answers no open call`;
    if (answers === undefined && open.size > 0 && (answering || !sameTurn)) return `item ${at} comes before a result`;
    answering = answers !== undefined;
    for (const call of calls) {
      if (!call || open.has(call)) return `item ${at} has a blank or repeated id`;
      open.add(call);
    }
  }
  return open.size > 0 ? "a call has no result" : undefined;
}

/** Each user message, and each result that a call was waiting for. */
function mustSurvive(steps) {
  const waiting = new Map();
  return steps.flatMap((step, at) => {
    for (const call of step.calls ?? []) waiting.set(call, step.calls.filter((other) => other === call).length);
    if (step.user) return [`user ${at}.`];
    if (!step.answers || !waiting.get(step.answers)) return [];
    waiting.set(step.answers, waiting.get(step.answers) - 1);
    return [`real ${at}.`];
  });
}

describe.each(Object.entries(FORMATS))("for any %s history", (_, format) => {
  const forAll = (check) =>
    fc.assert(
      fc.property(story, stop, (steps, options) => check(format.repair(write(steps, format), options), steps, options)),
      { seed: 20_251, numRuns: 1000 },
    );

  test("a strict provider accepts the repair", () => {
    expect(refusal(write([{ calls: ["a"] }, { user: true }], format), format)).toBeDefined();
    forAll((repaired) => {
      expect(refusal(repaired, format)).toBeUndefined();
    });
  });

  test("a second repair changes nothing", () => {
    forAll((repaired, _, options) => {
      expect(format.repair(repaired, options)).toEqual(repaired);
    });
  });

  test("no real result or user message is lost or doubled", () => {
    forAll((repaired, steps) => {
      const text = JSON.stringify(repaired);
      expect(mustSurvive(steps).filter((marker) => text.split(marker).length !== 2)).toEqual([]);
    });
  });
});

test("no repair throws on any JSON", () => {
  const key = fc.constantFrom(
    "content",
    "tool_calls",
    "tool_call_id",
    "toolCallId",
    "id",
    "call_id",
    "name",
    "function",
    "arguments",
  );
  const kind = fc.record({
    role: fc.constantFrom("assistant", "user", "tool", "toolResult", undefined),
    type: fc.constantFrom("function_call", "function_call_output", "reasoning", "toolCall", "thinking"),
  });
  const shaped = (value) => fc.tuple(kind, fc.dictionary(key, value)).map(([tags, fields]) => ({ ...tags, ...fields }));
  const json = fc.jsonValue({ maxDepth: 1 });
  const item = fc.oneof(json, shaped(fc.oneof(json, fc.array(fc.oneof(json, shaped(json)), { maxLength: 3 }))));
  const repairs = Object.keys(policy).filter((name) => /^(repair|sanitize|strip|inject|downgrade|ensure)/.test(name));
  expect(repairs).toHaveLength(14);
  const property = fc.property(fc.array(item, { maxLength: 6 }), stop, (history, options) => {
    for (const name of repairs) policy[name](history, options);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});
