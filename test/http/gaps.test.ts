// A gateway in a cluster may not hear every event, and may lose its store for a while.
import { expect, test, vi } from "vitest";
import { KeelsonError } from "../../src/core/errors.ts";
import type { RunEvent } from "../../src/core/events.ts";
import { latch, serve, textOf, until } from "../gateway/harness.ts";

const ANSWER = "One two three.";
const MISSED = { type: "notice", code: "events_missed" };
type Loses = (event: RunEvent) => boolean;

/** A gateway that hears a letter at a time, less what it loses. */
async function lossy(loses: Loses) {
  const adapter = async (_, { onText }) => {
    for (const letter of ANSWER) onText(letter);
    return { reply: { content: [{ type: "text", text: ANSWER }], finish: "stop" } };
  };
  const gateway = await serve([], { config: { model: "p/m", providers: { p: { adapter } } } });
  const wakeups = await (await gateway.runner.store.inbox()).wakeups();
  const publish = wakeups.publish.bind(wakeups);
  vi.spyOn(wakeups, "publish").mockImplementation(
    (news) => (typeof news === "string" || !loses(news)) && publish(news),
  );
  return gateway;
}

const isLetter =
  (letters: string): Loses =>
  (event) =>
    event.type === "text.delta" && letters.includes(event.text);
const LOSSES: [string, Loses][] = [
  ["the start", (event) => event.type.endsWith(".start") || isLetter("O")(event)],
  ["the middle", isLetter("w")],
  ["the end of the text", isLetter(".")],
];

test.each(LOSSES)("a reader is told that it missed %s, and text streams are whole", async (_, loses) => {
  const { submit, allEvents } = await lossy(loses);
  expect(await allEvents(await submit("Go."))).toContainEqual(expect.objectContaining(MISSED));
  const messages = [{ role: "user", content: "Go.", parts: [{ type: "text", text: "Go." }] }];
  for (const mode of ["whole", "live"]) {
    for (const path of ["/v1/ui/chat", "/v1/chat/completions"]) {
      const fresh = await lossy(loses);
      const headers = { "x-keelson-stream": mode, "x-session-id": "t" };
      const body = { model: "p/m", stream: true, messages };
      const frames = await (await fresh.send(path, body, headers)).text();
      const text = [...frames.matchAll(/"(?:delta|content)":"([^"]*)"/g)].map(([, piece]) => piece).join("");
      expect([text, frames.includes("error")]).toEqual([ANSWER, false]);
    }
  }
});

test("a reader is told when the last events before the end never came", async () => {
  const { submit, allEvents, result } = await lossy((event) => event.seq > 2);
  const runId = await submit("Go.");
  await result(runId);
  expect((await allEvents(runId)).slice(-2)).toMatchObject([MISSED, { type: "run.end" }]);
});

test("an open stream outlasts an outage of the store", async () => {
  const { opened, open } = latch();
  const { submit, events, runner } = await serve(() => opened.then(() => ANSWER));
  const runId = await submit("Go.");
  const stream = events(runId);
  await stream.next();
  const get = vi.spyOn(await runner.store.inbox(), "get").mockRejectedValue(new KeelsonError("store", "Down."));
  (await (await runner.store.inbox()).wakeups()).publish(runId);
  await until(() => get.mock.calls.length > 0);
  get.mockRestore();
  open();
  const rest = [];
  for await (const event of stream) rest.push(event);
  expect([textOf(rest), rest.at(-1).type]).toEqual([ANSWER, "run.end"]);
});
