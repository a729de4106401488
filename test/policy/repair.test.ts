import { describe, expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";
import { blocks, chat, responses, user } from "./histories.ts";

const aborted = { stopReason: " Aborted " };
const mayHaveRun = expect.stringContaining("may have run");

describe("chat histories", () => {
  const { say, calls, result } = chat;
  const repair = policy.repairOpenAiChatConversation;
  const sanitize = policy.sanitizeOpenAiChatMessages;
  const strip = policy.stripForcedStopAssistantToolMetadata;

  test("a dangling call gets a placeholder instead of vanishing", () => {
    expect(repair([calls("a"), user()])).toEqual([calls("a"), result("a", mayHaveRun), user()]);
    expect(repair([calls("a")], { placeholderToolResult: "lost" })[1]).toEqual(result("a", "lost"));
  });

  test("sanitising drops it, and joins the user messages around it", () => {
    const image = { type: "image_url" };
    expect(sanitize([user("one"), calls("a"), user([image])])).toEqual([user([{ type: "text", text: "one" }, image])]);
  });

  test("a result before its call and a second result are dropped", () => {
    expect(sanitize([result("a", "early"), calls("a"), result("a"), result("a", "again")])).toEqual([
      calls("a"),
      result("a"),
    ]);
  });

  test("an assistant message whose calls were all nameless is dropped, and a refusal is not", () => {
    const refusal = { role: "assistant", content: null, refusal: "No." };
    expect(sanitize([user(), { ...say(""), tool_calls: [{ id: "a" }, null] }, result("a"), refusal])).toEqual([
      user(),
      refusal,
    ]);
  });

  test("a late result moves behind its call", () => {
    expect(repair([calls("a"), user(), say(), result("a")])).toEqual([calls("a"), result("a"), user(), say()]);
  });

  test("calls that share an id in one message each keep their result", () => {
    expect(repair([calls("a", "a", "a_2"), result("a", "1"), result("a", "2"), result("a_2", "3")])).toEqual([
      calls("a", "a_3", "a_2"),
      ...[result("a", "1"), result("a_3", "2"), result("a_2", "3")],
    ]);
  });

  test("a forced stop strips only what was not finished", () => {
    const cut = { ...calls("c"), content: "next", function_call: {}, rawToolCalls: [] };
    const history = [calls("a", "b"), result("a"), cut];
    for (const clean of [strip, repair]) {
      expect(clean(history, aborted)).toEqual([calls("a"), result("a"), say("next")]);
    }
  });

  test('"stop" is an ordinary stop unless the caller lists it', () => {
    expect(strip([calls("a")], { stopReason: "stop" })).toEqual([calls("a")]);
    expect(strip([calls("a")], { stopReason: "stop", forcedStopReasons: ["STOP"] })).toEqual([say(null)]);
  });

  test("injecting adds one placeholder for each open id, in each turn that uses it", () => {
    const history = [calls("a"), result("a"), calls("a", "a", "b"), result("b"), result("stray")];
    expect(policy.injectDanglingToolCallPlaceholders(history)).toEqual(
      history.toSpliced(3, 0, result("a", mayHaveRun)),
    );
  });

  test("reasoning content is added only where it is missing", () => {
    const thought = { ...say(), reasoning_content: "hm" };
    expect(policy.ensureAssistantReasoningContent([user(), say(), thought])).toEqual([
      user(),
      { ...say(), reasoning_content: "" },
      thought,
    ]);
  });
});

describe("Responses items", () => {
  const { say, think, call, result } = responses;
  const repair = policy.repairOpenAiResponsesItems;

  test("a placeholder comes before the next user message, and null items are skipped", () => {
    expect(repair([null, call("a"), call("b"), result("b"), user(), result("stray")])).toEqual([
      ...[call("a"), call("b"), result("b"), result("a", mayHaveRun)],
      user(),
    ]);
  });

  test("stored reasoning stays only when the model went on from it", () => {
    expect(repair([think(), think("rs_2"), say(), think("rs_3"), user(), think("local"), think("rs_4")])).toEqual([
      ...[think(), think("rs_2"), say()],
      ...[user(), think("local")],
    ]);
  });

  test("an item id is cut from a call and from its output", () => {
    expect(repair([{ type: "function_call", id: "a|fc_1" }, result("a|fc_1")])).toEqual([
      { type: "function_call", id: "a" },
      result("a"),
    ]);
  });

  test("a forced stop removes open calls with their reasoning, and keeps finished ones whole", () => {
    const finished = [think(), call("a"), result("a")];
    expect(repair([...finished, think("rs_2"), call("b"), think("rs_3"), say()], aborted)).toEqual([
      ...finished,
      think("rs_3"),
      say(),
    ]);
  });
});

describe("block transcripts", () => {
  const { assistant, text, call, calls, result } = blocks;
  const pair = policy.repairToolUseResultPairing;
  const missing = (id) => ({ ...result(id, mayHaveRun), isError: true, timestamp: 0 });
  const signed = { type: "thinking", thinkingSignature: '{"id":"rs_1","type":"reasoning.text"}' };

  test("results move behind their calls in call order, and the report says what happened", () => {
    const history = [
      result("x"),
      calls("a", "b", "c"),
      result("b"),
      user(),
      { ...result("a"), toolName: " " },
      result("b", "again"),
    ];
    expect(pair(history)).toEqual({
      messages: [calls("a", "b", "c"), result("a"), result("b"), missing("c"), user()],
      added: [missing("c")],
      droppedDuplicateCount: 1,
      droppedOrphanCount: 1,
      moved: true,
    });
  });

  test("adding and dropping are not moving", () => {
    expect(pair([result("x"), calls("a", "b"), result("b"), result("b"), user()]).moved).toBe(false);
  });

  test("a sound history comes back as the same array", () => {
    const history = [user(), calls("a"), { role: "toolResult", toolUseId: "a", toolName: "f" }, assistant()];
    expect(policy.sanitizeToolUseResultPairing(policy.sanitizeToolCallInputs(history))).toBe(history);
  });

  test.each(["error", "aborted"])("a turn that ended with %s keeps its real results", (stopReason) => {
    const turn = { ...calls("a", "b"), stopReason };
    expect(pair([turn, result("a")]).messages).toEqual([turn, result("a"), missing("b")]);
  });

  test("an id reused in a later turn has a result of its own", () => {
    const history = [calls("a"), result("a", "1"), calls("a"), result("a", "2"), calls("a")];
    expect(pair(history).messages).toEqual([...history, missing("a")]);
  });

  test("the caller can word the missing result", () => {
    expect(pair([calls("a")], { createMissingToolResult: (open) => open }).added).toEqual([
      { toolCallId: "a", toolName: "f" },
    ]);
  });

  test("calls that no provider would take are dropped", () => {
    const bad = [{ id: "" }, { arguments: null }, { name: "two words" }, { name: "f".repeat(65) }, { name: "other" }];
    const history = [
      assistant(...bad.map((fault) => ({ ...call("a"), ...fault }))),
      assistant(text(), { ...call("b"), name: " f " }),
    ];
    expect(policy.repairToolCallInputs(history, { allowedToolNames: ["F"] })).toEqual({
      messages: [assistant(text(), call("b"))],
      droppedToolCalls: 5,
      droppedAssistantMessages: 1,
    });
    expect(policy.repairToolCallInputs(history, { allowedToolNames: [] }).droppedToolCalls).toBe(4);
  });

  test("a spawn's attachments are redacted", () => {
    const spawn = (content) =>
      assistant({
        type: "toolUse",
        id: "a",
        name: "sessions_spawn",
        input: { attachments: [{ name: "n", content }, null] },
      });
    expect(policy.sanitizeToolCallInputs([spawn("secret")])).toEqual([spawn("__OPENCLAW_REDACTED__")]);
  });

  test("signed reasoning that led to nothing is dropped", () => {
    const unsigned = { type: "thinking", thinkingSignature: "{" };
    expect(
      policy.downgradeOpenAiReasoningBlocks([assistant(signed), assistant(signed, text(), signed, unsigned)]),
    ).toEqual([assistant(signed, text(), unsigned)]);
  });

  test("an item id stays only behind signed reasoning", () => {
    const reasoned = [assistant(signed, call("a|fc_1")), result("a|fc_1")];
    const downgraded = policy.downgradeOpenAiFunctionCallReasoningPairs([
      calls("a|fc_1"),
      result("a|fc_1"),
      ...reasoned,
    ]);
    expect(downgraded).toEqual([calls("a"), result("a"), ...reasoned]);
  });

  test("details and passing errors are kept from the model", () => {
    expect(policy.stripToolResultDetails([{ ...result("a"), details: 1 }])).toEqual([result("a")]);
    const failed = (...content) => ({ ...assistant(...content), stopReason: "error", errorMessage: "rate limit" });
    const kept = [failed(text("No such file")), assistant(text("rate limit")), failed(text("billing"), call("a"))];
    expect(policy.stripTransientErrorMessages([failed(text("Overloaded, try again later")), ...kept])).toEqual(kept);
  });
});

test("very long histories and very wide turns are repaired", () => {
  const ids = Array.from({ length: 150_000 }, () => "a");
  const {
    tool_calls: [chatCall],
  } = chat.calls("a");
  expect(
    policy.repairOpenAiChatConversation([{ role: "assistant", tool_calls: ids.map(() => chatCall) }]),
  ).toHaveLength(150_001);
  expect(policy.repairOpenAiChatConversation(ids.map(() => user()))[0].content).toHaveLength(150_000);
  expect(policy.repairOpenAiResponsesItems(ids.map(responses.call))).toHaveLength(300_000);
  expect(policy.repairToolUseResultPairing(Array(150_000).fill(blocks.calls("a"))).added).toHaveLength(150_000);
});
