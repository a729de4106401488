// The growth cases that need a model of their own. It answers in this process, at next to no cost, with no socket.
import assert from "node:assert";
import { randomBytes } from "node:crypto";
import { setImmediate as breathe } from "node:timers/promises";
import { measure } from "./measure.mjs";

const job = JSON.parse(process.argv[2]);
const { createRunner, toolOutput } = await import(job.keelson);

const frame = (delta, finish_reason = null) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
const answer = (content) => [frame({ content }, "stop"), "data: [DONE]\n\n"];
const callOf = (n, index) => ({ index, id: `c${n}`, function: { name: "work", arguments: JSON.stringify({ n }) } });
const calls = (...numbers) => [frame({ tool_calls: numbers.map(callOf) }, "tool_calls"), "data: [DONE]\n\n"];
let sentBytes = 0;

/** `model(body)` gives the frames of a reply, or nothing for a 503. */
function runnerWith(model, { contextWindow = 200_000, execute = ({ n }) => `did ${n}` } = {}) {
  const provider = { api: "openai-chat", baseUrl: job.baseUrl, models: { m: { contextWindow } } };
  const config = { model: "p/m", providers: { p: provider }, limits: { maxSteps: null }, retries: { backoffMs: 0 } };
  async function transport({ body, signal }, receiver) {
    for (const piece of body) sentBytes += piece.length;
    const frames = model(body);
    receiver.onResponse(frames ? 200 : 503, { "content-type": frames ? "text/event-stream" : "text/plain" });
    for (const text of frames ?? ["Overloaded"]) {
      receiver.onData(Buffer.from(text));
      await breathe();
      signal.throwIfAborted();
    }
  }
  return createRunner({ config, env: {}, transport, stateDir: job.stateDir, tools: [{ name: "work", execute }] });
}

async function complete(runner, prompt = "Work.") {
  const result = await runner.run({ sessionId: "s", prompt });
  assert.equal(result.status, "completed", result.message);
  return result;
}

/** Each prepares its input, and returns the work to be timed. */
const CASES = {
  async flaky() {
    let attempts = 0;
    const model = (body) => {
      if (!Buffer.concat(body).includes('"tools":')) return answer("A summary.");
      if (++attempts % 2) return undefined;
      return attempts / 2 < job.size ? calls(attempts) : answer("Done.");
    };
    const runner = await runnerWith(model, { contextWindow: 4_000, execute: ({ n }) => `${n} ${"word ".repeat(250)}` });
    return async () => `${(await complete(runner)).recoveries.length} recoveries`;
  },

  async history() {
    const runner = await runnerWith(() => answer("Hello."), { contextWindow: job.contextWindow });
    // Another session first, so that the compiler has had as much work at either size.
    for (let n = job.size; n < 2_000; n++) await runner.run({ sessionId: `warm${n % 20}`, prompt: `Message ${n}.` });
    for (let n = 0; n < job.size; n++) await complete(runner, `Message ${n}.`);
    sentBytes = 0;
    return async () => {
      for (let n = 0; n < 200; n++) await complete(runner, `Another ${n}.`);
      return `${Math.round(sentBytes / 200 / 1000)} KB a request`;
    };
  },

  async images() {
    let step = 0;
    const execute = () => toolOutput({ images: [{ mimeType: "image/png", data: randomBytes(100_000) }] });
    const runner = await runnerWith(() => (++step <= job.size ? calls(step) : answer("Done.")), { execute });
    return async () => {
      await complete(runner);
      return `${Math.round(sentBytes / 1e6)} MB sent`;
    };
  },

  async calls() {
    let [replies, ran] = [0, 0];
    const model = () => (replies++ === 0 ? calls(...Array(job.size).keys()) : answer("Done."));
    const runner = await runnerWith(model, { execute: () => ++ran });
    return async () => {
      await complete(runner);
      return `${ran} run`;
    };
  },

  async endless() {
    function* model() {
      for (;;) yield frame({ content: `${randomBytes(200).toString("hex")} ` });
    }
    const runner = await runnerWith(model);
    return async () => {
      const { reason, usage } = await runner.run({ prompt: "Talk.", limits: { maxTokens: job.size } });
      assert.equal(reason, "budget");
      return `cut at ${usage.output} tokens`;
    };
  },
};

await measure(await CASES[job.name](), job.stateDir);
