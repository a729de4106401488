import { getEventListeners } from "node:events";
import { expect, test } from "vitest";
import { race, sleep, systemClock } from "../../src/core/clock.ts";
import { onAbort, sharedController } from "../../src/core/signals.ts";

const listenersOf = (signal) => getEventListeners(signal, "abort").length;

test("waits cost a caller's signal one listener, and none once they are over", async () => {
  const { signal } = new AbortController();
  for (let round = 0; round < 2; round++) {
    const failing = race(Promise.reject(new Error("No.")), systemClock, 1000, signal).catch(() => "failed");
    const waits = [sleep(systemClock, 1, signal), race(Promise.resolve(1), systemClock, 1000, signal), failing];
    expect(listenersOf(signal)).toBe(1);
    expect(await Promise.all(waits)).toEqual([undefined, { value: 1 }, "failed"]);
    expect(listenersOf(signal)).toBe(0);
  }
});

test.each([
  ["a caller's", () => new AbortController()],
  ["our own", sharedController],
])("an abort of %s signal reaches those who still listen, and a later wait at once", async (_whose, make) => {
  const controller = make();
  const heard = [];
  const stopFirst = onAbort(controller.signal, () => heard.push("first"));
  stopFirst();
  onAbort(controller.signal, () => heard.push("second"));
  stopFirst();
  const waiting = race(new Promise(() => {}), systemClock, Infinity, controller.signal);
  controller.abort();
  expect(heard).toEqual(["second"]);
  expect([await waiting, await race(new Promise(() => {}), systemClock, 1e6, controller.signal)]).toEqual([
    "aborted",
    "aborted",
  ]);
});
