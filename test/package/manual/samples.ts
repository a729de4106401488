// How each js or ts block of the manual is run. Every one gets OPENAI_API_KEY, for a model that plays `script`.
// `before` and `after` complete a fragment. `prints` is its whole output, and `sent` is in the model's last request.

const call = (name, args = {}) => ({ calls: [{ name, args }] });

const runnerWith = (options) => `
  import { createRunner } from "keelson";
  const runner = await createRunner(${options});`;
const CLOSE = "await runner.close();";
const runWith = (config) => `${runnerWith(`{ config: ${config} }`)}
  console.log((await runner.run({ prompt: "Hi." })).text); ${CLOSE}`;

const REFUND = `{
  name: "refund",
  parameters: { type: "object", properties: { amount: { type: "number" } } },
  needsApproval: true,
  execute: ({ amount }) => "Refunded " + amount,
}`;
const worker = (tool) => `${runnerWith(`{ agents: { support: { tools: [${tool}] } } }`)} await runner.work();`;
const SUBMIT = `const { runId, sessionId } = await runner.submit({ agent: "support", prompt: "Go." });`;
const SETTLE = "await runner.runs.get(runId, { waitMs: 60_000 })";
const FINISH = `console.log((${SETTLE}).text); ${CLOSE}`;
const waitingFor = (name) => `{ name: "wait", durable: true, execute: (_, { waitFor }) => waitFor(${name}) }`;

/** `useChat` without React: the class behind it, talking to a mounted handler. */
const BROWSER = `${worker(REFUND)}
  import { AbstractChat } from "ai";
  import { createHandler } from "keelson/http";
  const authenticate = () => ({ name: "ann", agents: ["support"], can: ["run", "read", "approve"] });
  const handler = createHandler(runner, { basePath: "/api/agents", authenticate });
  globalThis.fetch = (path, init) => handler(new Request("http://localhost" + path, init));
  const state = {
    status: "ready",
    messages: [],
    pushMessage: (message) => state.messages.push(message),
    replaceMessage: (index, message) => state.messages.splice(index, 1, structuredClone(message)),
    snapshot: structuredClone,
  };
  const useChat = (options) => new AbstractChat({ state, ...options });
  const lastMessage = () => Object(state.messages.at(-1));
  const lastText = () => lastMessage().parts.findLast(({ type }) => type === "text").text;`;

export const SAMPLES = {
  "README.md#an-agent-in-your-application": {
    script: [call("refund"), "It is refunded."],
    sent: "Refunded the last order of ann.",
    prints: "It is refunded.",
  },
  "docs/first-run.md#from-a-program": {
    script: [call("clock"), "It is late."],
    sent: /\d{4}-\d\d-\d\dT/,
    prints: "It is late.",
  },
  "docs/stored-runs.md#agents-in-an-application": {
    script: [call("orders"), "It is on its way."],
    sent: '"owner":"ann"',
    prints: "It is on its way.",
  },
  "docs/stored-runs.md#following-and-changing-a-run": {
    before: worker("") + SUBMIT,
    after: CLOSE,
    script: ["Hello."],
    prints: "Hello.",
  },
  "docs/waiting.md#decisions": {
    before: worker(REFUND) + SUBMIT,
    after: FINISH,
    script: [call("refund", { amount: 120 }), "Done."],
    sent: "Refunded 25",
    prints: "Done.",
  },
  "docs/waiting.md#durable-tools": {
    after: `
      import { memoryStore, scriptedTransport, virtualClock } from "keelson/testing";
      const clock = virtualClock();
      const script = ({ index, messages }) => (index === 0 ? { calls: [{ name: "refund" }] } : messages.at(-1).text);
      const transport = scriptedTransport({ clock, script });
      ${runnerWith("{ config: transport.config, transport, clock, store: memoryStore(), agents: { support: { tools: [refund] } } }")}
      await runner.work(); ${SUBMIT}
      await clock.advance(3 * 86_400_000);
      await runner.signal({ sessionId, name: "confirmed:7", payload: { ok: true } }); ${FINISH}`,
    prints: "Paid.",
  },
  "docs/waiting.md#signals": {
    before: `${worker(waitingFor('"confirmed:7"'))} ${SUBMIT} ${SETTLE}; const webhookEvent = { id: "e1" };`,
    after: FINISH,
    script: [call("wait"), "Confirmed."],
    sent: '{"ok":true}',
    prints: "Confirmed.",
  },
  "docs/waiting.md#messages-during-a-wait": {
    before: `${worker(REFUND)} ${SUBMIT} ${SETTLE}; const context = {};`,
    after: `console.log(status, text); ${CLOSE}`,
    script: [call("refund"), "It is with my manager."],
    prints: "paused It is with my manager.",
  },
  "docs/http.md#in-your-own-server": {
    before: 'const support = { system: "Help." }; const signedInUser = (request) => ({ id: "ann", company: "acme" });',
    after: `
      const response = await handler(new Request("http://localhost/api/agents/v1/runs", { method: "POST", body: '{"prompt": "Hi."}' }));
      const { runId } = await response.json();
      console.log((await runner.runs.summary(runId)).tenant); ${FINISH}`,
    script: ["Hello."],
    prints: "acme\nHello.",
  },
  "docs/http.md#usechat": {
    before: BROWSER,
    after: `await chat.sendMessage({ text: "Hi." }); console.log(lastText()); ${CLOSE}`,
    script: ["Hello."],
    prints: "Hello.",
  },
  "docs/http.md#when-the-run-pauses": {
    before: `${BROWSER} import { DefaultChatTransport } from "ai";`,
    after: `
      const chat = useChat({ transport });
      await chat.sendMessage({ text: "Refund me." });
      const { runId } = lastMessage().metadata;
      await runner.runs.decideAll(runId, true); ${SETTLE};
      await chat.resumeStream(); console.log(lastText()); ${CLOSE}`,
    script: [call("refund"), "Done."],
    prints: "Done.",
  },
  "docs/config.md#plugins": {
    isPlugin: true,
    after: runWith('{ plugins: ["./plugin.mjs"] }'),
    script: [call("today"), "Done."],
    sent: /\w{3} \w{3} \d\d \d{4}/,
    prints: "Done.",
  },
  "docs/library.md#library": { script: ["Hello there."], prints: "Hello there.\ncompleted" },
  "docs/library.md#structured-output": {
    script: ['{"city":"Oslo","people":700000}'],
    before: runnerWith(""),
    after: CLOSE,
    prints: "Oslo",
  },
  "docs/tools.md#defining-a-tool": {
    script: [call("forecast", { city: "Oslo" }), "Clear."],
    sent: '"days":1',
    prints: "Clear.",
  },
  "docs/tools.md#approvals": {
    before: `${runnerWith(`{ tools: [${REFUND}] }`)} const result = await runner.run({ prompt: "Go." });`,
    after: CLOSE,
    script: [call("refund", { amount: 5 }), "Done."],
    sent: "Refunded 5",
  },
  "docs/tools.md#ai-sdk-tools": { script: [call("add", { a: 20, b: 317 }), "Done."], sent: "337", prints: "Done." },
  "docs/tools.md#agents-as-tools": {
    script: [call("researcher", { prompt: "Which licence?" }), "It says MIT.", "MIT."],
    sent: "It says MIT.",
    prints: "MIT.",
  },
  "docs/hooks.md#hooks": {
    script: [call("exec", { command: "true" }), "I may not."],
    sent: "No commands today.",
    prints: /took \d+ ms/,
  },
  "docs/mcp.md#questions-from-a-server": {
    // test/tools has real servers that ask. This tool waits as their calls do.
    before: `${runnerWith(`{ tools: [${waitingFor('"question"')}] }`)} const result = await runner.run({ prompt: "Go." });`,
    after: CLOSE,
    script: [call("wait"), "Done."],
    sent: '"amount":5',
  },
  "docs/files.md#files": {
    before: `${runnerWith("")} import { writeFileSync } from "node:fs"; writeFileSync("invoice.pdf", "%PDF-1.4\\n");`,
    after: `console.log(text); ${CLOSE}`,
    script: ["Nothing."],
    sent: "What is due",
    prints: "Nothing.",
  },
  "docs/replies.md#faulty-replies": {
    before: `${runnerWith('{ tools: [{ name: "clock", execute: () => "noon" }] }')} const result = await runner.run({ prompt: "Go." });`,
    after: CLOSE,
    script: ['<tool_call>{"name": "clock", "arguments": {}}</tool_call>', "Noon."],
    prints: /reason: 'leaked_call',\s+action: 'instruct'/,
  },
  "docs/limits.md#tenants": {
    before: `import { createRunner } from "keelson"; const vault = { keyOf: (tenant) => String(process.env.OPENAI_API_KEY) };`,
    after: `console.log((await runner.limits({ tenant: "acme" })).budgets[0].name); ${CLOSE}`,
    script: ["A quiet week."],
    sent: "Sum up this week.",
    prints: "plan",
  },
  "docs/limits.md#seeing-it": { before: runnerWith(""), after: CLOSE },
  "docs/providers.md#ai-sdk-models": {
    after: runWith("config"),
    script: ["Hello."],
    prints: "Hello.",
  },
  "docs/providers.md#a-providers-own-tools-and-pauses": {
    before: runnerWith('{ config: { providers: { openai: { api: "openai-responses" } } } }'),
    after: `console.log(text); ${CLOSE}`,
    script: ["Little."],
    prints: "Little.",
  },
  "docs/providers.md#signing-and-adapters": {
    before: "const hmac = (body) => String(body.length);",
    after: `providers.corp.baseUrl = process.env.OPENAI_BASE_URL; providers.corp.keys = [process.env.OPENAI_API_KEY];
      ${runWith('{ model: "corp/m", providers }')}`,
    script: ({ headers }) => (Number(headers["x-signature"]) > 0 ? "Signed." : "Not signed."),
    prints: "Signed.",
  },
  "docs/providers.md#signing-and-adapters 2": {
    before: 'const myModel = async () => ({ ok: true, text: "Hello." });',
    after: runWith('{ model: "mine/m", providers }'),
    prints: "Hello.",
  },
  "docs/deployment.md#in-the-library": {
    needsDatabase: true,
    before: "const agents = { support: {} };",
  },
  "docs/testing.md#testing-your-agent": {},
  "docs/testing.md#the-provider": {
    before: 'import { faults, scriptedProvider } from "keelson/testing";',
    after: `${runWith("{ ...config, retries: { backoffMs: 1 } }")} await main.close(); await spare.close();`,
    prints: "Here instead.",
  },
  "docs/testing.md#without-sockets-or-waiting": {},
  "docs/testing.md#a-run-that-waits": {},
  "packages/policy/README.md#keelsonpolicy": { prints: "rate_limit 7000\nuser assistant tool user" },
};
