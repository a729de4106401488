import { writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { exec, setUp, until } from "./harness.ts";
import { hasScript, onTerminal } from "./pty.ts";

const QUESTION = /^Allow\? \[.*\] $/;
const PROMPT = /^> $/;
const [RED, GREEN] = [1, 2];
const call = (name, args) => ({ calls: [{ name, args }] });
const waitForFile = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;
const userTexts = ({ requests }) => requests.at(-1).messages.flatMap(({ role, text }) => (role === "user" ? text : []));

describe.skipIf(!hasScript).each([40, 120])("on a terminal of %i columns", (columns) => {
  const open = (setup, args, options = {}) => onTerminal(setup, args, { columns, ...options });

  it("renders the answer once, and leaves nothing of a cut attempt or of the status", async () => {
    const table =
      "| Name | What it is for, in many words |\n|---|---|\n| 中文字 | a second cell of the row, and more |";
    const answer = `# Title\n\nSome **bold** \`code\` in __init__.py.\n\n- ${"word ".repeat(9)}end\n\n${table}`;
    const setup = await setUp([
      faults.cut(`${"中".repeat(70)}\ntwo`),
      faults.rateLimit({ retryAfterMs: 1000 }),
      answer,
    ]);
    const screen = open(setup, ["run", "x"]);
    await screen.shows("trying again in");
    await screen.done;
    const rest =
      columns === 40
        ? `• ${"word ".repeat(6)}word\n  word word end\n\nName: 中文字\nWhat it is for, in many words: a second\ncell of the row, and more`
        : `• ${"word ".repeat(9)}end\n\nName    What it is for, in many words\n中文字  a second cell of the row, and more`;
    const lines = screen.text().split("\n");
    expect(lines.slice(0, 3).map((line) => line.split(" ")[0])).toEqual(["session", "↻", "↻"]);
    expect(lines.slice(3, -1).join("\n")).toBe(`# Title\n\nSome bold code in __init__.py.\n\n${rest}`);
    expect([Boolean(screen.cellOf("bold").isBold()), screen.cellOf("completed").getFgColor()]).toEqual([true, GREEN]);
  });

  it("shows an edit as a diff, asks, and keeps 'always' to the rule that it showed", async () => {
    const edit = call("edit", { path: "a.txt", oldText: "two", newText: "2\u200b" });
    const setup = await setUp([
      edit,
      ...["mkdir b", "mkdir c", "mkdir d && rm a.txt"].map((command) => exec(command)),
      "Done",
    ]);
    writeFileSync(`${setup.cwd}/a.txt`, "one\ntwo\n");
    const screen = open(setup, ["run", "x"]);
    for (const keys of ["y\r", "a\r", "n, keep a.txt\r"]) await screen.answer(QUESTION, keys);
    expect((await screen.done).code).toBe(0);
    expect(screen.text()).toContain("  path: a.txt\n  @@ -1,2 +1,2 @@\n   one\n  -two\n  +2\\u200b\n  y  yes");
    expect(screen.text().match(/always allow .*/g)).toEqual(
      ["edit(./a.txt)", "exec(mkdir *)", "exec(mkdir *), exec(rm a.txt)"].map((rule) => `always allow ${rule}`),
    );
    expect(["-two", "+2\\u"].map((words) => screen.cellOf(words).getFgColor())).toEqual([RED, GREEN]);
    expect([screen.text().match(/@@ -/g).length, setup.file("a.txt")]).toEqual([1, "one\n2\u200b\n"]);
    expect(screen.text()).toContain("✓ exec mkdir c");
    expect(setup.lastMessage().text).toMatch(/denied.*keep a.txt/s);
  });

  it("chats: shows output as it comes, is steered, and loses nothing typed at an approval", async () => {
    const config = { tools: { rules: { allow: ["exec(sh slow.sh)"] } } };
    const setup = await setUp([exec("sh slow.sh"), exec("touch made"), "Done"], { config });
    writeFileSync(`${setup.cwd}/slow.sh`, `printf '10%%\\r\\033[31m90%%'; ${waitForFile("go")}`);
    const screen = open(setup, ["chat"]);
    await screen.answer(PROMPT, "start\r");
    await screen.shows("  │ 90%");
    screen.type("use tabs\r");
    await screen.shows("> use tabs");
    await until(() => screen.beforeCursor() === "");
    const half = "yes, and this one is wider than a narrow terminal: 中文 up";
    screen.type(half);
    await screen.shows("中文 up");
    writeFileSync(`${setup.cwd}/go`, "");
    await screen.answer(QUESTION, "date the docs\r");
    await screen.shows("The call still waits");
    expect(setup.file("made")).toBeUndefined();
    await screen.answer(QUESTION, "y\r");
    await screen.answer(PROMPT, "\x04");
    expect((await screen.done).code).toBe(0);
    expect(userTexts(setup.provider)).toEqual(["start", "use tabs", `${half}date the docs`]);
    expect(screen.text()).toMatch(/> start\n> use tabs\n✓ exec sh slow.sh.*\n {2}│ 90%\nexec needs approval/);
    expect(screen.text().split("wider than")).toHaveLength(2);
  });

  it("chats: edits several lines, recalls them, and keeps commands from the model", async () => {
    const setup = await setUp(() => "Fine");
    const screen = open(setup, ["chat"]);
    await screen.answer(PROMPT, "one\\\r");
    await screen.answer(/^… $/, "\x1b[200~two\rthree\x1b[201~\x1b\rfor\x1b[Du\r");
    await screen.shows("completed");
    const model = setup.provider.config.model.replace(/\/.*/, "/other");
    for (const command of ["/modle x", "/model nobody/x", `/model ${model}`, "/usage", "/help"])
      await screen.answer(PROMPT, `${command}\r`);
    await screen.answer(PROMPT, `${"\x1b[A".repeat(6)}!\r`);
    await screen.answer(PROMPT, "/exit\r");
    await screen.done;
    expect(userTexts(setup.provider)).toEqual(["one\ntwo\nthree\nfour", "one\ntwo\nthree\nfour!"]);
    expect(setup.provider.requests.map(({ body }) => body.model === "other")).toEqual([false, true]);
    expect(screen.text()).toMatch(
      /> one\n… two\n… three\n… four\nFine\n.*Did you mean \/model\?.*nobody.*1 run · \d+ tokens.*\/compact/s,
    );
  });
});

describe.skipIf(!hasScript)("on a terminal", () => {
  it("keeps every line of an answer that is taller than the screen, and respects NO_COLOR", async () => {
    const numbered = (word) => Array.from({ length: 40 }, (_, line) => `${word} ${line}`);
    const setup = await setUp([`${numbered("text").join("\n\n")}\n\n\`\`\`\n${numbered("code").join("\n")}\n\`\`\``]);
    const screen = onTerminal(setup, ["run", "x"], { env: { NO_COLOR: "1" } });
    expect((await screen.done).stdout).not.toMatch(/\[\d+m/);
    expect(screen.text().match(/(text|code) \d+/g)).toEqual([...numbered("text"), ...numbered("code")]);
  });

  it("shows the diff of a write that needs no approval, and a plugin's own lines, and gives a pipe plain text", async () => {
    const setup = await setUp([call("write", { path: "new.txt", content: "hello\n" }), "**Done**"]);
    writeFileSync(
      `${setup.home}/p.mjs`,
      "export default { hooks: { before_tool_call: () => void console.log('from a plugin') } }",
    );
    const screen = onTerminal(setup, ["run", "--yes", "--plugin", `${setup.home}/p.mjs`, "x"], { redirect: "> out" });
    await screen.done;
    // The plugin may write before the screen has loaded.
    expect(screen.text().split("\n").slice(0, 2)).toContain("from a plugin");
    expect(screen.text().replace("from a plugin\n", "")).toMatch(
      /^session \S+\n✓ write new.txt.*\n.*@@\n {2}\+hello\ncompleted/,
    );
    expect(setup.file("out")).toBe("**Done**\n");
  });

  it.each([
    ["l\r", 3, "xterm"],
    ["\x03", 130, "xterm"],
    ["l\r", 3, "dumb"],
  ])("does not take what was typed ahead as an answer, and leaves on %j with %i on %s", async (keys, code, TERM) => {
    const setup = await setUp([{ ...exec("echo a >> log"), delayMs: 1000 }]);
    const screen = onTerminal(setup, ["run", "x"], { env: { TERM } });
    screen.type("y\r");
    await screen.answer(QUESTION, keys);
    expect([(await screen.done).code, setup.file("log")]).toEqual([code, undefined]);
  });

  it.each(["xterm", "dumb"])("chats on %s: a paste is one message, and Ctrl-C stops only the run", async (TERM) => {
    const setup = await setUp([faults.stall("Thinking"), "Fine"]);
    const screen = onTerminal(setup, ["chat"], { env: { TERM } });
    await screen.answer(PROMPT, "line one\rline two\r");
    await until(() => setup.provider.requests.length === 1);
    screen.type("\x03");
    await screen.answer(PROMPT, "/resume\r");
    await screen.shows("completed");
    await screen.answer(PROMPT, "\x04");
    expect((await screen.done).code).toBe(0);
    expect(setup.provider.requests.map(({ messages }) => messages[0].text)).toEqual(
      Array(2).fill("line one\nline two"),
    );
  });
});
