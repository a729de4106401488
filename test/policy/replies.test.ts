import { describe, expect, test } from "vitest";
import * as policy from "../../packages/policy/src/index.ts";
import { LEAKS } from "./leaks.ts";

const leakIn = (text, more = {}) => policy.findLeakedCall({ text, tools: ["read", "send_mail"], ...more });

describe("leaked calls", () => {
  test.each(Object.entries(LEAKS))("%s is found alone and after words, and not when quoted", (_, markup) => {
    expect(leakIn(markup)).toBeDefined();
    expect(leakIn(`The file will have that.\n\n${markup}`)).toBeDefined();
    expect(leakIn(`The log holds this:\n\n~~~\n${markup}\n~~~\n\nThat is all.`)).toBeUndefined();
    expect(leakIn(`The log holds this:\n${markup.replace(/^/gm, "> ")}`)).toBeUndefined();
    expect(leakIn(markup, { tools: [] })).toBeUndefined();
    expect(leakIn(markup, { prompt: "Give an example of a tool call." })).toBeUndefined();
  });

  test("every row of the table has a sample", () => {
    const unused = policy.CALL_MARKUP.filter(
      ({ opens }) => !Object.values(LEAKS).some((leak) => leak.search(opens) >= 0),
    );
    expect(unused.map(({ families }) => families)).toEqual([]);
  });

  test.each([
    `\`\`\`json\n${LEAKS.xlam}\n\`\`\``,
    `I'll read the file.\n\`\`\`json\n${LEAKS["llama 3"]}\n\`\`\``,
    '<tool_call>{"name": "made_up", "arguments": {}}</tool_call>',
    "Let me check the file. <tool_call>",
    `${LEAKS.hermes}\nThe file says 42.`,
  ])("%j is a leak", (text) => expect(leakIn(text)).toBeDefined());

  test.each([
    "Qwen wraps a call to read in <tool_call> and </tool_call> tags.",
    "<tool_call> is the tag that opens a call to read.",
    'Write `<function=read>` and then `{"path": "a"}`',
    'Hermes writes <tool_call>{"name": "read"}</tool_call> and the server parses it.',
    `It looks like this:\n${LEAKS.hermes}`,
    '{"name": "Ada", "arguments": ["for", "against"]}',
    '{"name": "read", "description": "Reads.", "parameters": {"type": "object"}}',
    'Use it so:\n```python\nread(path="a.txt")\n```',
    'I called read(path="a.txt") and it was empty (0 bytes)',
    "The log has \"<invoke name='read'>\" on line 3.",
    '{"name": "Ada", "input": "Please read this."}',
    "See [read(1)](https://example.org/read)",
  ])("%j is an answer", (text) => expect(leakIn(text)).toBeUndefined());

  test("bare JSON is an answer where JSON was asked for", () => {
    expect(leakIn(LEAKS.xlam, { structured: true })).toBeUndefined();
    expect(leakIn(LEAKS.hermes, { structured: true })).toBeDefined();
  });
});

describe("announcements", () => {
  test.each([
    "I have the figures. Now I will write the file:",
    "Let me check the logs.",
    "I’ll read the brief first.",
    "The test fails. Next, I'm going to fix the import.",
    "Good. Now let's run the tests.",
    "I need to look at the config:",
    "Running the tests now...",
    "You are right. Launching all of them now.",
    "Sure, I'll do that right away.",
    "I'll search for that. One moment, please.",
    "好的。现在让我查看文件。",
  ])("%j is unfinished", (text) => expect(policy.isUnfinished({ text })).toBe(true));

  test.each([
    "Done. Let me know if you need more.",
    "I'll send it once you confirm.",
    "Which file is it? Then I'll read it.",
    "Shall I run the tests?",
    "I will not delete the folder.",
    "Understood. I'll use metric units from now on.",
    "I'll check again tomorrow.",
    "It should read\n\nfor row in rows:",
    'She wrote: "I will send the file."',
    "The plan:\n1. Read the file.\n2. Then I will update it.",
    "I'll use a simple rule: the larger number wins.",
    "Let me explain. Two and two make four.",
    "Let me check. The sum is 4.",
    "Let's start a club!",
    "Saving the file works now.",
  ])("%j is an answer", (text) => expect(policy.isUnfinished({ text })).toBe(false));

  test("wording that was asked for is an answer", () => {
    expect(policy.isUnfinished({ text: "I will send the file.", prompt: "Translate: Ich sende die Datei." })).toBe(
      false,
    );
  });
});

describe("reasoning in the text", () => {
  test.each(policy.REASONING_TAGS)("the tags of $families", ({ open, close, closesAlone }) => {
    const parted = { text: "Four.", reasoning: "Two and two." };
    if (open)
      expect(policy.splitReasoning(`${open}Two and two.${close}\n\nFour.`)).toEqual({ ...parted, unopened: false });
    if (closesAlone) expect(policy.splitReasoning(`Two and two.${close}Four.`)).toEqual({ ...parted, unopened: true });
  });

  test.each([
    ["<think>Never closed", ""],
    ["</think>\n\nFour.", "Four."],
    ["<think></think>\n\nFour.", "Four."],
    ["<think>One.</think><think>Two.</think>Four.", "Four."],
    ["Well.\n<think>Hm.</think>Four.", "Well.\nFour."],
    ["<think>Hm.</think>Split it at `</think>`.", "Split it at `</think>`."],
    ["<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Four.<|return|>", "Four."],
  ])("%j leaves %j", (whole, text) => expect(policy.splitReasoning(whole).text).toBe(text));

  test.each([
    "Models put thoughts between <think> and </think>.",
    "<think> tags hold the reasoning.",
    "Split the reply at </think> to get the answer.",
    '{"tag": "a</think>b"}',
    "Like so:\n```\n<think>Hm.</think>\n```",
    "<case>\n<reasoning>Because.</reasoning>\n</case>",
    "  a < b, and [x] is <thin",
  ])("%j is kept", (text) => expect(policy.splitReasoning(text)).toEqual({ text, reasoning: "", unopened: false }));

  test("an ordinary tag that the prompt asks for is kept, and so is one in code that an earlier part opened", () => {
    const asked = "<reasoning>Because.</reasoning> Yes.";
    expect(policy.splitReasoning(asked, { prompt: "Explain in <reasoning> tags." }).text).toBe(asked);
    const rest = "x\n<think>Hm.</think>\n```";
    expect(policy.splitReasoning(rest, { before: "Like so:\n```\n" }).text).toBe(rest);
  });
});

test("a model that thinks before it continues an answer leaves no seam", () => {
  const before = "```\nlet one =";
  expect(policy.splitReasoning("<think>Hm.</think>\n\n 1;", { before }).text).toBe(" 1;");
  expect(policy.splitReasoning("Hm.</think>\n\n 1;", { before, opensInReasoning: true }).text).toBe(" 1;");
});

describe("repetition", () => {
  const collapse = (text, cut = false, context = {}) => {
    const watch = new policy.RepetitionWatch(context);
    return watch.push(text) ?? watch.end(cut);
  };
  const lines = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join("\n");

  test.each([
    "!",
    "\n",
    "the ",
    "好的",
    "Wait, let me check that again. ",
    lines(30, (n) => `Step ${n} is to look again.`),
  ])("a reply that repeats %j has collapsed", (unit) =>
    expect(collapse(`It is ${unit.repeat(Math.max(12, 5000 / unit.length))}`)).toHaveLength(unit.length),
  );

  test("less is enough when the output limit ends it, and a pattern that ends by itself stands", () => {
    expect([collapse("again ".repeat(900)), collapse("again ".repeat(200), true)]).toEqual([undefined, "again "]);
  });

  test("tables, zeros, files and what was asked for get far more room, but not all", () => {
    expect(
      collapse(
        lines(3000, (n) => `| ${n} |${" no |".repeat(12)}`),
        true,
      ),
    ).toBeUndefined();
    expect(collapse("0, ".repeat(10_000), true)).toBeUndefined();
    expect(collapse("Sorry. ".repeat(1000), true, { prompt: "Write sorry 1000 times." })).toBeUndefined();
    expect(collapse("line\\n".repeat(9000), false, { isArguments: true })).toBeUndefined();
    expect(collapse("0, ".repeat(50_000))).toBeDefined();
    expect(collapse(" ".repeat(40_000), false, { isArguments: true })).toBe(" ");
  });
});

describe("the same error", () => {
  const same = (one, other) => policy.withoutTimesAndIds(one) === policy.withoutTimesAndIds(other);
  test.each([
    ["2026-03-04T09:59:50.120Z refused", "2026-03-05T10:00:01.457Z refused"],
    ["Wed, 04 Mar 2026 09:59:50 GMT: no", "Wed, 04 Mar 2026 10:00:07 GMT: no"],
    ["timed out after 1503ms", "timed out after 1.2 s"],
    ["failed (request id: 7)", "failed (request id: 8f2k)"],
    ['{"requestId":"abc123","ts":1772618390120}', '{"requestId":"x9","ts":1772618391457}'],
    ["req_011CXyLbCw5k failed", "req_022AbcD9 failed"],
    ["job 123e4567-e89b-12d3-a456-426614174000", "job 00000000-0000-4000-8000-00000000000a"],
    ["<Conn at 0x7f3a2c001230> 127.0.0.1:51234 pid 41", "<Conn at 0x7f3a2c00ffff> 127.0.0.1:40001 pid 977"],
  ])("%j is %j", (one, other) => expect(same(one, other)).toBe(true));

  test.each([
    ["3 tests failed", "2 tests failed"],
    ["a.ts:10:5 is wrong", "a.ts:12:5 is wrong"],
    ["HTTP 404", "HTTP 503"],
    ["not ready: 40%", "not ready: 50%"],
    ["no file report1.txt", "no file report2.txt"],
  ])("%j is not %j", (one, other) => expect(same(one, other)).toBe(false));
});

describe("arguments", () => {
  const args = { path: "a\nb" };
  const json = JSON.stringify(args);
  test.each([
    JSON.stringify(json),
    JSON.stringify(JSON.stringify(json)),
    `{}${json}`,
    `${json}{}`,
    `${json}\n${json}`,
    `\`\`\`json\n${json}\n\`\`\``,
    `${json}\n</tool_call>`,
    `${json}<|call|>`,
    '{"path":\n"a\nb"}',
  ])("%j is unquoted", (text) => expect(policy.unquoteArguments(text)).toEqual(args));

  test.each(['{"path":"a"}{"path":"b"}', `${json}{"pa`, '{"a":{"a":1}', "[1]", '"a"'])("%j is not", (text) =>
    expect(policy.unquoteArguments(text)).toBeUndefined(),
  );

  const schema = {
    type: "object",
    $defs: { stop: { type: "object", properties: { nights: { type: "integer" } } } },
    properties: {
      stops: { type: "array", items: { $ref: "#/$defs/stop" } },
      paid: { anyOf: [{ type: "boolean" }, { type: "null" }] },
      count: { type: "integer" },
      note: { type: "string" },
      either: { type: ["string", "array"] },
      any: {},
    },
  };
  test("strings become what the schema asks for, at any depth", () => {
    expect(policy.fitArguments({ stops: '[{"nights": "2"}]', paid: "True" }, schema)).toEqual({
      stops: [{ nights: 2 }],
      paid: true,
    });
    expect(policy.fitArguments({ arguments: '{"count": "3"}' }, schema)).toEqual({ count: 3 });
  });

  test.each([
    { note: "[1]" },
    { either: "[1]" },
    { any: "1" },
    { other: "1" },
    { count: "1.5" },
    { count: "" },
    { count: "12345678901234567890" },
    { stops: '[{"nights"' },
    { input: { other: 1 } },
  ])("%j stays as it is", (given) => expect(policy.fitArguments(given, schema)).toBe(given));

  test("a name loses its markup, and is never guessed", () => {
    const names = ["functions.read:0", "read<|channel|>commentary", "readread", "reed", "read_all"];
    expect(names.map((name) => policy.resolveToolName(name, ["read"]))).toEqual([
      "read",
      "read",
      "read",
      "reed",
      "read_all",
    ]);
  });
});

describe("a prompt cut in silence", () => {
  const added = { fewest: 600, estimate: 1000 };
  test.each([
    [{ reported: 4096, fewest: 9000 }, 4096],
    [{ reported: 2050, fewest: 4000, previous: 3900, added }, 3900],
    [{ reported: 2910, fewest: 2700, previous: 2950, added, local: true }, 2950],
    [{ reported: 4096, fewest: 4000, previous: 4096, added, local: true }, 4096],
  ])("%j shows a window of %i", (counts, window) => expect(policy.findPromptCut(counts)).toBe(window));

  test.each([
    ["a healthy count", { reported: 4700, fewest: 3500, previous: 3900, added, local: true }],
    ["a placeholder", { reported: 10, fewest: 9000 }],
    ["one number always", { reported: 1200, fewest: 9000, previous: 1200, added, local: true }],
    ["only what was not cached", { reported: 1100, fewest: 9000, previous: 5000, added, local: true }],
    ["a router's other host", { reported: 9000, fewest: 7000, previous: 9900, added }],
  ])("%s shows none", (_, counts) => expect(policy.findPromptCut(counts)).toBeUndefined());
});

test.each([
  ["At most 3 image(s) may be provided in one prompt.", { limit: 3 }],
  ["request contains 52 images, exceeding the maximum of 50 allowed per request", { limit: 50 }],
  ["Too many images in request: 11 images provided, but the model supports a maximum of 10 images.", { limit: 10 }],
  ["Too much media: 0 document pages + 107 images > 100", { limit: 100 }],
  ["too many images and documents: 120 + 0 > 100", { limit: 100 }],
  ["Too many images in request. Max is 10.", { limit: 10 }],
  ["Exceeded maximum number of images (50) allowed in the request.", { limit: 50 }],
  ["this model only supports one image while more than one image requested", { limit: 1 }],
  ["Too many images.", {}],
  ["At most 0 image(s) may be provided in one prompt.", undefined],
  ["image exceeds 5 MB maximum: 7000000 bytes > 5242880 bytes", undefined],
])("the count of images in %j", (message, expected) => {
  expect(policy.classifyProviderError({ status: 400, body: { error: { message } } }).tooManyImages).toEqual(expected);
});
