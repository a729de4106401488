// A gateway in a cluster may not hear every event, and may lose its store for a while.
import { expect, test, vi } from "vitest";
import { KeelsonError } from "../../src/core/errors.ts";
import { MISSED_EVENTS } from "../../src/jobs/follow.ts";
import { localRunService } from "../../src/jobs/local.ts";
import type { NumberedEvent } from "../../src/jobs/types.ts";
import { EventFeed } from "../../src/scheduler/stored/feed.ts";
import { latch, serve, textOf, until } from "../gateway/harness.ts";

const ANSWER = "One two three.";
type Loses = (event: NumberedEvent["event"]) => boolean;

/** Hears the answer a letter at a time, less what it loses. */
class LossyFeed extends EventFeed {
  #extra = 0;
  constructor(readonly loses: Loses) {
    super();
  }

  override publish({ id, event }: NumberedEvent) {
    const pieces = event.type === "text.delta" ? [...event.text].map((text) => ({ ...event, text })) : [event];
    for (const [index, each] of pieces.entries()) {
      if (!this.loses(each)) super.publish({ id: id + this.#extra + index, event: each });
    }
    this.#extra += pieces.length - 1;
  }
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

const lossy = (loses: Loses) =>
  serve(() => ANSWER, { service: (runner, log) => localRunService(runner, log, new LossyFeed(loses)) });

test.each(LOSSES)("a reader is told that it missed %s, and text streams are whole", async (_, loses) => {
  const { submit, allEvents } = await lossy(loses);
  expect(await allEvents(await submit("Go."))).toContainEqual(expect.objectContaining({ message: MISSED_EVENTS }));
  const messages = [{ role: "user", content: "Go.", parts: [{ type: "text", text: "Go." }] }];
  for (const mode of ["whole", "live"]) {
    for (const path of ["/v1/ui/chat", "/v1/chat/completions"]) {
      const fresh = await lossy(loses);
      const headers = { "x-keelson-stream": mode, "x-session-id": "t" };
      const body = { model: fresh.provider.model, stream: true, messages };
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
  expect((await allEvents(runId)).slice(-2)).toMatchObject([{ message: MISSED_EVENTS }, { type: "run.end" }]);
});

test("an open stream outlasts an outage of the store", async () => {
  const { opened, open } = latch();
  const feed = new EventFeed();
  const { submit, events, runner } = await serve(() => opened.then(() => ANSWER), {
    service: (runner, log) => localRunService(runner, log, feed),
  });
  const runId = await submit("Go.");
  const stream = events(runId);
  await stream.next();
  const get = vi.spyOn(await runner.store.inbox(), "get").mockRejectedValue(new KeelsonError("store", "Down."));
  feed.settled(runId);
  await until(() => get.mock.calls.length > 0);
  get.mockRestore();
  open();
  const rest = [];
  for await (const event of stream) rest.push(event);
  expect([textOf(rest), rest.at(-1).type]).toEqual([ANSWER, "run.end"]);
});
