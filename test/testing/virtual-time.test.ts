import { setTimeout as realSleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { sleep } from "../../src/core/clock.ts";
import { faults, scriptedTransport, virtualClock } from "../../src/testing/index.ts";

const HOUR = 3_600_000;

test("timers fire in order of time, then of arrival, and a cancelled one never does", async () => {
  const clock = virtualClock();
  const fired = [];
  clock.after(2 * HOUR, () => fired.push("late"));
  clock.after(HOUR, () => fired.push("first"));
  clock.after(HOUR, () => fired.push("second"));
  clock.after(1, () => fired.push("cancelled"))();
  await sleep(clock, 3 * HOUR);
  expect(fired).toEqual(["first", "second", "late"]);
  expect(clock.pending).toBe(0);
});

test("time stands still for work that is held", async () => {
  const clock = virtualClock();
  const timeout = sleep(clock, HOUR).then(() => "timeout");
  expect(await Promise.race([timeout, clock.hold(realSleep(20, "done"))])).toBe("done");
  expect(await timeout).toBe("timeout");
});

test("a seed fixes the random numbers", () => {
  const draws = (seed) => Array.from({ length: 3 }, virtualClock(seed).random);
  expect(draws(7)).toEqual(draws(7));
  expect(draws(7)).not.toEqual(draws(8));
});

test("a transport sends keep-alives on the virtual clock until it is aborted", async () => {
  const clock = virtualClock();
  const transport = scriptedTransport({ clock, script: [faults.keepAlives({ gapMs: HOUR })] });
  const controller = new AbortController();
  clock.after(4.5 * HOUR, () => controller.abort(new Error("enough")));
  const body = [Buffer.from(JSON.stringify({ model: "m", messages: [{ role: "user", content: "Hi" }] }))];
  const chunks = [];
  const sent = transport(
    { url: `${transport.url}/chat/completions`, headers: {}, body, signal: controller.signal },
    { onResponse() {}, onData: (chunk) => chunks.push(chunk.toString()) > 0 },
  );
  await expect(sent).rejects.toThrow("enough");
  expect(chunks).toEqual(Array(5).fill(": keep-alive\n\n"));
  expect(clock.pending).toBe(0);
});
