import { once } from "node:events";
import { createServer, get, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { EventStream } from "../../src/http/sse.ts";
import { localRunService } from "../../src/jobs/local.ts";
import { EventFeed } from "../../src/scheduler/stored/feed.ts";
import { latch, serve, TOKEN } from "./harness.ts";

const delta = (runId: string, id: number) => ({
  id,
  event: { type: "text.delta" as const, text: "x".repeat(840), runId, seq: id },
});

test("the feed stays within its limits, giving up ended runs first", () => {
  const feed = new EventFeed({ runBytes: 50_000, totalBytes: 100_000 });
  for (let id = 1; id <= 40; id++) feed.publish(delta("ended", id));
  feed.settled("ended");
  for (let id = 1; id <= 30; id++) feed.publish(delta("small", id));
  for (let id = 1; id <= 1000; id++) {
    feed.publish(delta("large", id));
    expect(feed.bytes).toBeLessThanOrEqual(100_000);
  }
  expect(feed.read("ended", 0).events).toEqual([]);
  expect(feed.read("small", 0)).toMatchObject({ missed: false, events: { length: 30 } });
  expect(feed.read("large", 0).missed).toBe(true);
  expect(feed.read("large", 999)).toEqual({ missed: false, events: [delta("large", 1000)] });
});

test("a writer that waits for a client that does not read holds one batch for it", async () => {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  get(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, (response) => response.pause()).on(
    "error",
    () => {},
  );
  const [, outgoing] = (await once(server, "request")) as [IncomingMessage, ServerResponse];
  const stream = new EventStream(outgoing, 1);
  const patience = AbortSignal.timeout(500);
  while (!patience.aborted) {
    stream.write("x".repeat(65_536));
    await stream.ready(patience);
  }
  expect(outgoing.writableLength).toBeLessThan(2 * 65_536);
  expect(outgoing.destroyed).toBe(false);
});

test("a stream is framed for a connection that is used again, and not for HTTP/1.0", async () => {
  const server = createServer((_, outgoing) => {
    const stream = new EventStream(outgoing, 60_000);
    stream.data("é😀");
    stream.data();
    stream.end("last");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const exchange = (requests: string) => {
    const socket = connect((server.address() as AddressInfo).port, "127.0.0.1");
    socket.write(requests);
    return text(socket);
  };
  const request = "GET / HTTP/1.1\r\nHost: localhost\r\n";
  const both = await exchange(`${request}\r\n${request}Connection: close\r\n\r\n`);
  expect(both.split('\r\n\r\n10\r\ndata: "é😀"\n\n\r\n4\r\nlast\r\n0\r\n\r\n')).toHaveLength(3);
  expect(await exchange("GET / HTTP/1.0\r\n\r\n")).toMatch(/\r\n\r\ndata: "é😀"\n\nlast$/);
});

test("a client that stops reading holds up nobody, is told what it missed, and still gets the end", async () => {
  const { opened, open } = latch();
  const feed = new EventFeed({ runBytes: 1_000_000, totalBytes: 2_000_000 });
  const { url, submit, result } = await serve(() => opened.then(() => "Done."), {
    service: (runner, log) => localRunService(runner, log, feed),
  });
  const runId = await submit("Go.");
  const headers = { authorization: `Bearer ${TOKEN}` };
  const [slow] = await once(get(`${url}/v1/runs/${runId}/events`, { headers }), "response");
  for (let id = 100; id < 60_000; id++) {
    feed.publish(delta(runId, id));
    if (id % 100 === 0) await setImmediate();
  }
  open();
  expect((await result(runId)).text).toBe("Done.");
  const frames = await text(slow);
  expect(frames.length).toBeLessThan(25_000_000);
  expect(frames).toContain("Some events are no longer held");
  expect(frames.slice(-1000)).toContain('"type":"run.end"');
});
