import { once } from "node:events";
import { get } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { EventStream } from "../../src/http/sse.ts";
import { latch, serve, TOKEN } from "../gateway/harness.ts";
import { mount } from "./mounted.ts";

test("frames that are ready leave together, and a writer that waits holds one batch for its client", async () => {
  let reader: ReadableStreamDefaultReader;
  const stream = new EventStream((body) => (reader = body.getReader()));
  let written = 0;
  for (; !stream.isBehind; written += 100) stream.write("x".repeat(100));
  expect(written).toBeLessThan(65_536);
  const ready = stream.ready();
  expect(await Promise.race([ready, setImmediate("waiting")])).toBe("waiting");
  expect((await reader.read()).value).toHaveLength(written);
  await ready;
});

test("clients of one long run are handed the same bytes", async () => {
  const { annsRun, fetchAs } = await mount([Array.from({ length: 20_000 }, (_, n) => n).join(" ")]);
  const { runId } = await annsRun();
  const lastChunk = async () => {
    const chunks = [];
    for await (const chunk of (await fetchAs("ann")(`/api/v1/runs/${runId}/events`)).body) chunks.push(chunk);
    return chunks.at(-1);
  };
  const [first, second] = await Promise.all([lastChunk(), lastChunk()]);
  expect([first === second, Buffer.from(first).includes('"run.end"')]).toEqual([true, true]);
});

test("a stream is framed for a connection that is used again, and not for HTTP/1.0", async () => {
  const { opened, open } = latch();
  const { url, submit, provider } = await serve(() => opened.then(() => "é😀"));
  const line = `GET /v1/runs/${await submit("Go.")}/events`;
  const exchange = async (requests: string) => {
    const socket = connect(Number(new URL(url).port), "127.0.0.1");
    socket.write(requests);
    await once(socket, "readable");
    return () => text(socket);
  };
  const headers = `Host: localhost\r\nAuthorization: Bearer ${TOKEN}\r\n`;
  const request = `${line} HTTP/1.1\r\n${headers}`;
  const both = await exchange(`${request}\r\n${request}Connection: close\r\n\r\n`);
  const old = await exchange(`${line} HTTP/1.0\r\n${headers}\r\n`);
  open();
  expect((await both()).match(/"run\.end".*é😀.*\n\n/g)).toHaveLength(2);
  expect(await old()).toMatch(/\r\n\r\nid: 1\n[^\r]*"run\.end".*é😀.*\n\n$/);
  expect(provider.requests).toHaveLength(1);
});

test("a client that stops reading holds up nobody, is told what it missed, and still gets the end", async () => {
  const { opened, open } = latch();
  const { url, submit, result, runner } = await serve(() => opened.then(() => "Done."));
  const wakeups = await (await runner.store.inbox()).wakeups();
  const runId = await submit("Go.");
  const headers = { authorization: `Bearer ${TOKEN}` };
  const [slow] = await once(get(`${url}/v1/runs/${runId}/events`, { headers }), "response");
  const piece = "x".repeat(8400);
  const publish = wakeups.publish.bind(wakeups);
  for (let seq = 100; seq < 6000; seq++) {
    publish({ type: "text.delta", text: piece, runId, seq });
    if (seq % 10 === 0) await setImmediate();
  }
  open();
  expect((await result(runId)).text).toBe("Done.");
  const frames = await text(slow);
  expect(frames.length).toBeLessThan(25_000_000);
  expect(frames).toContain("Some events are no longer held");
  expect(frames.slice(-1000)).toContain('"type":"run.end"');
});
