import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { PartialJson } from "../../src/core/partial-json.ts";
import { createRunner, memoryStore } from "../../src/index.ts";
import { faults, scriptedTransport, virtualClock } from "../../src/testing/index.ts";

function valuesOf(text, size) {
  const values = [];
  const json = new PartialJson((value) => values.push(value));
  for (let at = 0; at < text.length; at += size) json.push(text.slice(at, at + size));
  json.flush();
  return values;
}

it("streams the answer as objects, anew after a fault and on from a cut", async () => {
  const clock = virtualClock();
  const script = [
    faults.cut({ text: '{"city": "Bergen is wet' }),
    { text: '{"city": "Oslo is ', finish: "length" },
    'cold", "days": 12}',
  ];
  const transport = scriptedTransport({ script, clock });
  const runner = await createRunner({ config: transport.config, transport, clock, env: {}, store: memoryStore() });
  onTestFinished(() => runner.close());
  const seen = [];
  const onEvent = (event) => /^(output|attempt\.[ed])/.test(event.type) && seen.push(event.output ?? event.type);
  const { output } = await runner.run({ prompt: "Where?", outputSchema: { type: "object" }, onEvent });
  expect(output).toEqual({ city: "Oslo is cold", days: 12 });
  expect(seen.slice(-2)).toEqual([output, "attempt.end"]);
  const afterFault = JSON.stringify(seen.slice(seen.indexOf("attempt.discarded")));
  expect([afterFault.includes("Bergen"), afterFault.includes('{"city":"Oslo is"}')]).toEqual([false, true]);
});

it("shows no half of a number, and looks past a fence", () => {
  expect(valuesOf('Here:\n```json\n{"n": 123, "s": "ab"}\n```', 1)).toEqual([
    {},
    { n: 123 },
    { n: 123, s: "" },
    { n: 123, s: "a" },
    { n: 123, s: "ab" },
  ]);
});

it("ends on the whole value, however that is split", () => {
  const value = fc.dictionary(fc.stringMatching(/^[a-z]{1,5}$/), fc.jsonValue({ maxDepth: 3 }));
  const property = fc.property(value, fc.integer({ min: 1, max: 40 }), fc.constantFrom(0, 2), (given, size, indent) => {
    const text = JSON.stringify(given, null, indent);
    expect(JSON.stringify(valuesOf(text, size).at(-1))).toBe(JSON.stringify(given));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it("tells of no more than a fixed multiple of the answer", () => {
  const text = JSON.stringify(Array.from({ length: 3000 }, (_, id) => ({ id, name: "item" })));
  expect(JSON.stringify(valuesOf(text, 4)).length).toBeLessThan(text.length * 35);
});
