import { expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";
import { chat, responses, user } from "./histories.ts";

const fromChat = (replayMessages, rest = {}) =>
  policy.recoverToolLoopStateFromChatConversation({ maxRounds: 3, replayMessages, ...rest });
const fromItems = (replayItems) => policy.recoverToolLoopStateFromResponsesItems({ maxRounds: 3, replayItems });
const kinds = ({ recoveryActions }) => recoveryActions.map((action) => action.kind);

test("a round advances, then settles", () => {
  const created = policy.createToolLoopState({ maxRounds: 1, completedToolCallIds: ["old"] });
  const advanced = policy.advanceToolLoopState(created, { pendingToolCallIds: ["a"], lastStopReason: "tool_calls" });
  expect(advanced).toMatchObject({ round: 1, pendingToolCallIds: ["a"], completedToolCallIds: ["old"] });
  expect(advanced.completedToolCallIds).not.toBe(created.completedToolCallIds);
  expect(policy.settleToolLoopState(advanced, { completedToolCallIds: ["a"] })).toEqual({
    round: 1,
    maxRounds: 1,
    pendingToolCallIds: [],
    completedToolCallIds: ["a"],
    lastStopReason: "tool_calls",
    replayMessages: [],
  });
});

test("recovery from a chat counts a placeholder as completed", () => {
  const recovery = fromChat([chat.result("x"), chat.calls("a")], { round: 2, lastStopReason: "aborted" });
  expect(recovery.state).toMatchObject({
    round: 2,
    lastStopReason: "aborted",
    pendingToolCallIds: [],
    completedToolCallIds: ["a"],
  });
  expect(kinds(recovery)).toEqual(["drop-orphan-tool-result", "inject-placeholder-tool-result"]);
});

test("recovery from items derives the ids from the repaired list", () => {
  const recovery = fromItems([responses.call("a|fc_1"), user(), responses.think()]);
  expect(recovery.state.completedToolCallIds).toEqual(["a"]);
  expect(kinds(recovery)).toEqual(["drop-trailing-reasoning", "rewrite-openai-function-call-pair"]);
});

test("an action is reported only when it was taken", () => {
  const forced = { options: { stopReason: "timeout" } };
  expect(kinds(fromChat([user(), user()]))).toEqual([]);
  expect(kinds(fromChat([chat.calls("a"), chat.result("a")], forced))).toEqual([]);
  expect(kinds(fromChat([chat.calls("a")], forced))).toEqual(["strip-forced-stop-tool-metadata"]);
  expect(kinds(fromItems([responses.think(), responses.call("a"), responses.result("a")]))).toEqual([]);
});
