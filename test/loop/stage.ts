// A runner on virtual time against scripted models, for telling recovery stories without waiting.
import { onTestFinished } from "vitest";
import { sleep } from "../../src/core/clock.ts";
import { createRunner, defineTool, memoryStore } from "../../src/index.ts";
import { scriptedTransport, virtualClock } from "../../src/testing/index.ts";

export { faults } from "../../src/testing/index.ts";

export const APIS = ["openai-chat", "openai-responses", "anthropic", "gemini"];
export const PIXEL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

export const call = (name, args = {}, id = undefined) => ({ calls: [{ name, args, id }] });
export const refusal = (status, message) => ({ fault: "http", status, body: { error: { message } }, headers: {} });
export const isSummary = (request) => request.system.includes("keep the record");
export const moves = (result) => result.recoveries.map(({ reason, action }) => `${reason} → ${action}`);

/** A model that does `steps` steps with the `work` tool, knowing only what the request shows it. */
export function worker(steps, { padding = 0 } = {}) {
  return (request) => {
    const done = Math.max(0, ...[...request.text.matchAll(/did (\d+)\./g)].map((match) => Number(match[1])));
    if (isSummary(request)) return `So far it did ${done}.`;
    return done >= steps ? "All done." : { text: "word ".repeat(padding), ...call("work", { step: done + 1 }) };
  };
}

/** The models are `main/one` and, with `spare`, `spare/two`. */
export async function stage({
  script,
  api = "openai-chat",
  keys = 1,
  main = {},
  spare,
  window,
  config = {},
  tools = [],
  ...options
}) {
  const clock = options.clock ?? virtualClock(7);
  const times = [];
  const play = (request) => {
    times.push(clock.now());
    return typeof script === "function" ? script(request) : (script[request.index] ?? "The script ran out.");
  };
  const transport = scriptedTransport({ clock, script: play, contextWindow: window });
  const provider = (name, id, { api: own = api, keys: count = 1, provider: extra, ...model }) => ({
    api: own,
    baseUrl: `http://127.0.0.1:9/${own === "gemini" ? "v1beta" : "v1"}`,
    keys: typeof count === "number" ? Array.from({ length: count }, (_, i) => `${name}-secret-key-${i + 1}`) : count,
    models: { [id]: { contextWindow: window ?? 200_000, ...model } },
    ...extra,
  });
  const effects = [];
  const work = defineTool({
    name: "work",
    parameters: { type: "object", properties: { step: { type: "integer" } }, required: ["step"] },
    execute({ step }) {
      effects.push(step);
      return `did ${step}.`;
    },
  });
  const events = [];
  const settings = {
    config: {
      model: "main/one",
      fallbacks: spare ? ["spare/two"] : [],
      providers: {
        main: provider("main", "one", { keys, ...main }),
        ...(spare && { spare: provider("spare", "two", spare) }),
      },
      ...config,
    },
    tools: [work, ...tools],
    env: {},
    store: memoryStore(),
    onEvent: (event) => events.push(event),
    transport,
    ...options,
    clock,
  };
  async function another(changes = {}) {
    const runner = await createRunner({ ...settings, ...changes });
    onTestFinished(() => runner.close());
    return runner;
  }
  const runner = await another();
  return {
    runner,
    /** A second runner on the same store, as another process would be. */
    another,
    store: settings.store,
    clock,
    effects,
    events,
    requests: transport.requests,
    gaps: () => times.slice(1).map((time, i) => time - times[i]),
    wait: (ms, signal) => sleep(clock, ms, signal),
    run: (run = {}) => runner.run({ sessionId: "s", prompt: "Do the job.", ...run }),
    resume: (run = {}) => runner.resume({ sessionId: "s", ...run }),
  };
}
