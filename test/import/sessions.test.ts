import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { textOf } from "../../src/core/messages.ts";
import { Secrets } from "../../src/core/secrets.ts";
import { journalOf } from "../../src/import/openclaw/journal.ts";
import { parseTranscript } from "../../src/import/openclaw/transcript.ts";
import { fold } from "../../src/loop/state/fold.ts";
import { isEntry } from "../../src/store/shapes.ts";
import { answer, call, imported, result, SESSIONS, transcript, user, writeFiles } from "./openclaw.ts";

const FILE = `${SESSIONS}/s1.jsonl`;
const UNKNOWN = expect.stringMatching(/^Outcome unknown/);

const journal = (text) => journalOf(parseTranscript(text), new Secrets());
const told = ({ messages }) => messages.map(({ content }) => content[0].arguments?.command ?? textOf(content));
const contextOf = (records) => told(fold(journal(transcript(records)).entries));
const compaction = (summary, firstKeptEntryId) => ({
  type: "compaction",
  summary,
  firstKeptEntryId,
  tokensBefore: 9000,
});

test("a finished conversation keeps its id, times, spending and images", async () => {
  const image = { type: "image", mimeType: "image/png", data: "AAAA" };
  const { store, stateOf, report } = await imported({
    [FILE]: transcript([user("Look"), call("c1", "ls"), result("c1", "", { content: [image] }), answer("A boat.")]),
    [`${SESSIONS}/sessions.json`]: { "agent:main:main": { sessionId: "s1", sessionFile: "C:\\old\\s1.jsonl" } },
    [`${SESSIONS}/s1.trajectory.jsonl`]: "{}",
  });
  expect(report.sessions).toEqual([
    { id: "s1", key: "agent:main:main", outcome: "imported", messages: 4, resumable: false },
  ]);
  expect(report.notCarried).toEqual([]);
  expect(await store.list()).toMatchObject([
    { id: "s1", status: "idle", title: "Look", createdAt: Date.UTC(2026, 6, 1, 9), usage: { input: 200, output: 20 } },
  ]);
  expect((await stateOf()).messages[2].content).toEqual([image]);
});

test("only the current branch is kept", () => {
  const tried = [user("Plan"), answer("Which?"), user("By road"), answer("Slow.")];
  const summary = { type: "branch_summary", parentId: "e2", summary: "Road is slow." };

  expect(contextOf([...tried, { ...user("By sea"), parentId: "e2" }])).toEqual(["Plan", "Which?", "By sea"]);
  expect(contextOf([...tried, { type: "leaf", targetId: "e2" }])).toEqual(["Plan", "Which?"]);
  expect(contextOf([...tried, { type: "leaf", targetId: "e2" }, user("By air")])).toEqual(["Plan", "Which?", "By air"]);
  expect(contextOf([...tried, { type: "leaf", targetId: "gone" }])).toHaveLength(4);
  expect(contextOf([...tried, { ...answer("Aside"), appendMode: "side" }, user("On")]).slice(3)).toEqual([
    "Slow.",
    "On",
  ]);
  expect(contextOf([...tried, summary])).toEqual(["Plan", "Which?", expect.stringContaining("Road is slow.")]);
});

test("the latest summary stands for what it replaced, and the open request stays word for word", () => {
  const steps = [call("c1", "one"), result("c1"), compaction("Early.", "e2"), call("c2", "two"), result("c2", "2")];
  expect(
    contextOf([user("Do three steps"), ...steps, compaction("Step one is done.", "e5"), call("c3", "three")]),
  ).toEqual([
    expect.stringContaining("Step one is done."),
    "Do three steps",
    expect.stringContaining("Do not start again"),
    "two",
    "2",
    "three",
    UNKNOWN,
  ]);
});

test("failed replies, display-only replies and bookkeeping are no part of the history", () => {
  const records = [
    { type: "model_change", provider: "lab", modelId: "m" },
    user("Go"),
    call("c1", "cut", { stopReason: "aborted" }),
    answer("", { stopReason: "error", content: [] }),
    answer("Sent to chat", { model: "delivery-mirror" }),
    { type: "custom", customType: "model-snapshot", data: {} },
  ];
  expect(contextOf(records)).toEqual(["Go"]);
  expect(journal(transcript(records)).resumable).toBe(true);
  expect(journal(transcript([user("Go"), answer("Done."), { type: "custom_message", content: "FYI" }])).resumable).toBe(
    false,
  );
});

test("a call id that comes again keeps each result, and a stand-in result is an unknown outcome", () => {
  const standIn = result("c", "[openclaw] missing tool result in session history", { isError: true });
  const records = [
    user("Go"),
    call("c", "one"),
    result("c", "1"),
    call("c", "two"),
    result("c", "2"),
    call("c", "three"),
    standIn,
  ];
  expect(contextOf(records)).toEqual(["Go", "one", "1", "two", "2", "three", UNKNOWN]);
});

test("a damaged line costs only itself, and the model still learns that its call ran", async () => {
  const lines = transcript([user("Go, José"), call("c1", "one"), result("c1", "sent"), call("c2", "two")]).split("\n");
  const torn = Buffer.from('{"type":"message","text":"港').subarray(0, -1);
  const { stateOf, notCarried } = await imported({
    [FILE]: Buffer.concat([Buffer.from(lines.with(2, "{oops").join("\n")), torn]),
  });
  expect(told(await stateOf())).toEqual(["Go, José", expect.stringMatching(/did run.*sent/), "two", UNKNOWN]);
  expect(notCarried).toEqual(["session s1: line 3, 6"]);
});

test("the first format, which had no ids, is read in order", () => {
  const records = [{ type: "session", id: "s1" }, user("A"), answer("B"), user("C"), answer("D")];
  const lines = [...records, { type: "compaction", summary: "A, B.", firstKeptEntryIndex: 3 }].map((each) =>
    JSON.stringify(each),
  );
  expect(told(fold(journal(lines.join("\n")).entries))).toEqual([expect.stringContaining("A, B."), "C", "D"]);
});

test.each([
  ["a BOM and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n\r\n")}`],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["Windows-1252", (text) => Buffer.from(text, "latin1")],
])("a transcript saved with %s reads the same", async (_, save) => {
  const { stateOf, notCarried } = await imported({ [FILE]: save(transcript([user("Café?"), answer("Sí.")])) });
  expect(told(await stateOf())).toEqual(["Café?", "Sí."]);
  expect(notCarried).toEqual([]);
});

test("secrets of the config do not reach the journal", async () => {
  const { stateOf } = await imported({
    "openclaw.json": { gateway: { auth: { token: "gateway-0123456789" } } },
    ".env": "OPENAI_API_KEY=sk-0123456789",
    [FILE]: transcript([user("Go"), call("c1", "echo sk-0123456789"), result("c1", "gateway-0123456789")]),
  });
  expect(told(await stateOf())).toEqual(["Go", "echo [redacted]", "[redacted]"]);
});

test("what cannot be imported is listed, and stops nothing else", async () => {
  const talk = [user("Hi"), answer("Hello.")];
  const { report, notCarried } = await imported({
    [FILE]: transcript([...talk, answer("?", { role: "oracle" })]),
    [`${FILE}.lock`]: { pid: process.pid },
    [`${SESSIONS}/empty.jsonl`]: "",
    [`${SESSIONS}/newer.jsonl`]: transcript(talk, { version: 4 }),
    [`${SESSIONS}/old.jsonl.deleted.2026-07-01`]: transcript(talk),
    [`${SESSIONS}/sessions.json`]: { "agent:main:gone": { sessionId: "gone" } },
    "agents/ops/sessions/s1.jsonl": transcript(talk),
  });
  expect(report.sessions.map(({ id }) => id)).toEqual(["s1", "ops:s1"]);
  expect(notCarried).toEqual([
    "session agent:main:gone",
    "old.jsonl.deleted.2026-07-01",
    "session empty",
    join(SESSIONS, "newer.jsonl"),
    "session s1: 1 of its messages",
  ]);
  expect(report.warnings).toEqual([expect.stringContaining("at work in s1"), expect.stringContaining("ops:s1")]);
});

test("a second import completes one that was cut short, and leaves a different history alone", async () => {
  const { from, stateDir, again } = await imported({
    [FILE]: transcript([user("Go"), call("c1", "one"), result("c1")]),
  });
  const file = join(stateDir, "sessions", "s1.jsonl");
  const whole = readFileSync(file, "utf8");

  writeFileSync(file, whole.slice(0, -20));
  await again();
  expect(readFileSync(file, "utf8")).toBe(whole);

  writeFiles(from, { [FILE]: transcript([user("Something else")]) });
  expect((await again()).notCarried).toMatchObject([{ what: "session s1" }]);
  expect(readFileSync(file, "utf8")).toBe(whole);
});

test("any tree of records gives valid entries in which each call is followed by its result", () => {
  const id = fc.constantFrom("a", "b", "call_1|fc_1");
  const link = fc.nat(12).map((n) => `e${n}`);
  const record = fc.oneof(
    fc.constantFrom(user("U"), answer("A"), answer("", { stopReason: "error" })),
    id.map((each) => call(each, "x")),
    id.map((each) => result(each)),
    link.map((each) => compaction("S", each)),
    link.map((targetId) => ({ type: "leaf", targetId })),
    link.map((parentId) => ({ ...user("B"), parentId })),
    fc.jsonValue({ maxDepth: 2 }).map((content) => answer("", { content })),
  );
  const isSound = fc.property(fc.array(record, { maxLength: 14, size: "max" }), (records) => {
    const { entries } = journal(transcript(records));
    expect(entries.every(isEntry)).toBe(true);
    const { messages } = fold(entries);
    for (const index of [-1, ...messages.keys()]) {
      const called = messages[index]?.content.find(({ type }) => type === "toolCall");
      expect(messages[index + 1]?.toolCallId).toBe(called?.id);
    }
  });
  fc.assert(isSound, { seed: 1, numRuns: 500 });
});
