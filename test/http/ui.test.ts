import {
  AbstractChat,
  type ChatInit,
  type ChatState,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
} from "ai";
import { expect, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { calls, latch, PIXEL, serve, TOKEN, until } from "../gateway/harness.ts";
import { mount } from "./mounted.ts";

/** The class behind `useChat`, with its state in plain fields. */
class Chat extends AbstractChat<UIMessage> {
  constructor(url: string, { messages = [], ...init }: ChatInit<UIMessage> = {}, headers = {}) {
    const state: ChatState<UIMessage> = {
      status: "ready",
      error: undefined,
      messages,
      pushMessage: (message) => void state.messages.push(message),
      popMessage: () => void state.messages.pop(),
      replaceMessage: (index, message) => void state.messages.splice(index, 1, structuredClone(message)),
      snapshot: structuredClone,
    };
    const authorization = `Bearer ${TOKEN}`;
    const transport = new DefaultChatTransport({ api: `${url}/v1/ui/chat`, headers: { authorization, ...headers } });
    super({ id: "chat", transport, state, ...init });
  }
}

test("a chat shows steps, tools and text, and nothing of a call that failed", async () => {
  const first = { reasoning: "Hm.", text: "Noting.", ...calls("note", "a") };
  const { url, provider } = await serve([faults.cut("Wrong start"), first, "Done.", "Again."]);
  const heard: unknown[] = [];
  const chat = new Chat(url, { onData: (part) => void heard.push(part) });
  await chat.sendMessage({ text: "Go.", files: [{ type: "file", mediaType: "image/png", url: PIXEL }] });
  expect(chat.error).toBeUndefined();
  expect(chat.lastMessage?.parts).toMatchObject([
    { type: "step-start" },
    { type: "reasoning", text: "Hm." },
    { type: "text", text: "Noting.", state: "done" },
    { type: "tool-note", state: "output-available", input: { what: "a" }, output: "note number 1 is done" },
    { type: "step-start" },
    { type: "text", text: "Done." },
  ]);
  expect(heard).toMatchObject([{ type: "data-recovery", data: { reason: "timeout" } }]);

  await chat.sendMessage({ text: "More." });
  const sent = provider.requests.at(-1)?.messages;
  expect(sent?.map(({ text }) => text)).toEqual(["Go.", "Noting.", "note number 1 is done", "Done.", "More."]);
  expect(sent?.[0]?.images).toBe(1);
});

test.each([
  [true, "output-available", ["launch a"]],
  [false, "output-denied", []],
])("approval is asked and answered (%s) in the chat", async (approved, state, expected) => {
  const { url, effects } = await serve([calls("launch", "a"), "Done."]);
  const chat = new Chat(url, { sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses });
  await chat.sendMessage({ text: "Go." });
  const asked = chat.lastMessage?.parts.at(-1) as { state: string; approval: { id: string } };
  expect(asked).toMatchObject({ state: "approval-requested", input: { what: "a" } });
  await chat.addToolApprovalResponse({ id: asked.approval.id, approved });
  await until(() => chat.error || (chat.status === "ready" && chat.lastMessage?.parts.at(-1)?.type === "text"));
  expect(chat.messages).toHaveLength(2);
  expect(chat.lastMessage?.parts).toMatchObject([{}, { type: "tool-launch", state }, {}, { text: "Done." }]);
  expect(effects).toEqual(expected);
});

test("regenerating forgets the old answer, and the chat goes on from the new one", async () => {
  const { url, provider, effects } = await serve([calls("note", "a"), "One.", "Bad.", "Good.", "Three."]);
  const chat = new Chat(url);
  await chat.sendMessage({ text: "1" });
  await chat.sendMessage({ text: "2" });
  await chat.regenerate();
  await chat.sendMessage({ text: "3" });
  const said = provider.requests.at(-1)?.messages.map(({ text }) => text);
  expect(said).toEqual(["1", "", "note number 1 is done", "One.", "2", "Good.", "3"]);
  expect(effects).toEqual(["note a"]);
});

test("a page that was reloaded picks up the run", async () => {
  const { opened, open } = latch();
  const { url, provider } = await serve(() => opened.then(() => "Still here."));
  const before = new Chat(url);
  const sending = before.sendMessage({ text: "Go." });
  await until(() => provider.requests.length === 1);
  await before.stop();
  await sending;

  const after = new Chat(url, { messages: before.messages.slice(0, 1) });
  const resuming = after.resumeStream();
  await until(() => after.messages.length === 2);
  open();
  await resuming;
  expect(after.lastMessage?.parts.at(-1)).toMatchObject({ text: "Still here." });
});

test("a run that stops, and live text that is taken back, are the chat's error", async () => {
  const { url } = await serve([faults.badRequest("Not like that."), faults.cut("Wrong start"), "Right."]);
  const chat = new Chat(url, {}, { "x-keelson-stream": "live" });
  await chat.sendMessage({ text: "Go." });
  expect(chat.error?.message).toContain("Not like that.");
  await chat.sendMessage({ text: "Again." });
  expect(chat.error?.message).toMatch(/after part of it was sent/);
});

test("an agent's chat pauses for a signal, is answered meanwhile, and is followed to its end", async () => {
  const { fetchAs, runner, result } = await mount([calls("confirm", "a"), "Still waiting.", "Confirmed."]);
  let query = "";
  const transport = new DefaultChatTransport({
    api: "/api/v1/ui/chat",
    fetch: fetchAs("ann"),
    body: { whilePaused: "answer" },
    prepareReconnectToStreamRequest: ({ api, id }) => ({ api: `${api}/${id}/stream${query}` }),
  });
  const chat = new Chat("", { transport });
  await chat.sendMessage({ text: "Go." });
  expect(chat.lastMessage?.parts.at(-1)).toMatchObject({ type: "tool-confirm", state: "input-available" });
  expect(chat.lastMessage?.metadata.waits).toMatchObject([{ kind: "signal", name: "go" }]);

  await chat.sendMessage({ text: "Well?" });
  expect(chat.lastMessage?.parts).toMatchObject([{ type: "step-start" }, { text: "Still waiting." }]);
  const { runId, after } = chat.lastMessage.metadata;
  query = `?runId=${runId}&after=${after}`;
  await chat.resumeStream();
  await runner.signal({ sessionId: "chat", name: "go" });
  await result(runId);
  await chat.resumeStream();
  expect(chat.error).toBeUndefined();
  expect(chat.lastMessage).toMatchObject({ metadata: { waits: [] } });
  expect(chat.lastMessage?.parts.at(-1)).toMatchObject({ text: "Confirmed." });
});

test("an agent's external tool runs in the client", async () => {
  const { fetchAs } = await mount(({ index, messages }) =>
    index === 0 ? calls("locate", "a") : `In ${messages.at(-1).text}.`,
  );
  const chat = new Chat("", { transport: new DefaultChatTransport({ api: "/api/v1/ui/chat", fetch: fetchAs("ann") }) });
  await chat.sendMessage({ text: "Where?" });
  await chat.addToolOutput({ tool: "locate", toolCallId: "call_a", output: "Oslo" });
  await chat.sendMessage();
  expect([chat.error, chat.messages.length]).toEqual([undefined, 2]);
  expect(chat.lastMessage?.parts.at(-1)).toMatchObject({ text: "In Oslo." });
});
