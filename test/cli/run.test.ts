import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { exec, KEY, ROOT, setUp, until } from "./harness.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

describe("usage", () => {
  it("gives help for every command, and its version", async () => {
    const { keelson } = await setUp();
    const commands = [...(await keelson(["--help"])).stdout.matchAll(/^ {2}([a-z]+) /gm)].map((match) => match[1]);
    expect(commands).toEqual(expect.arrayContaining(["run", "resume", "chat", "demo", "sessions", "keys", "doctor"]));
    for (const command of commands) {
      const { code, stdout } = await keelson([command, "--help"]);
      expect([code, stdout]).toEqual([0, expect.stringContaining(`Usage: keelson ${command}`)]);
    }
    const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    expect((await keelson(["--version"])).stdout).toBe(`${version}\n`);
  });

  it.each([
    [[], /Usage: keelson COMMAND/],
    [["rnu"], /Did you mean: keelson run/],
    [["run", "--sesion", "a", "x"], /Did you mean --session\?/],
    [["run", "x", "--session", "--yes"], /--session needs a value/],
    [["run", "x", "—yes"], /two plain hyphens/],
    [["run", "x", "--max-cost", "2,50"], /--max-cost must be dollars/],
    [["run", "x", "--thinking", "hihg"], /Did you mean "high"\?/],
    [["run", "x", "--cwd", "absent"], /no such folder/],
    [["run", "x", "--image", "absent.png"], /no such file/],
    [["run", "x", "--model", "opnai/a"], /--model names an unknown provider.*"openai"/],
    [["run", " \n"], /no prompt/],
    [["run", "what", "does", "rm", "-y", "do"], /-y stands in the middle of the prompt/],
    [["keys", "reset", "opnai"], /no provider "opnai"/],
    [["resume"], /no session to resume/],
    [["sessions", "show", "absent"], /no session "absent"/],
  ])("refuses %j with exit code 2, before any request", async (args, expected) => {
    const { keelson, provider } = await setUp([]);
    expect(await keelson(args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(expected) });
    expect(provider.requests).toEqual([]);
  });

  it("says how to set a key when there is none, and ignores a config in the working folder", async () => {
    const { keelson, cwd } = await setUp();
    writeFileSync(join(cwd, "keelson.json"), '{ "model": "ollama/a" }');
    const { code, stdout, stderr } = await keelson(["run", "--json", "x"]);
    expect([code, JSON.parse(stdout).error.code]).toEqual([2, "config"]);
    expect(stderr).toMatch(/No API key.*export ANTHROPIC_API_KEY=.*keelson demo/s);
  });

  it("runs with nothing but a preset's variables", async () => {
    const { keelson, provider } = await setUp(["Hello"]);
    const env = { KEELSON_CONFIG: "", OPENAI_API_KEY: `"${KEY}"\n`, OPENAI_BASE_URL: provider.url };
    expect(await keelson(["run", "x"], { env })).toMatchObject({ code: 0, stdout: "Hello\n" });
  });
});

describe("output", () => {
  const bumpy = [{ text: "First a command.", ...exec("echo 1 >> log") }, faults.cut("Wrong"), "The answer"];

  it("sends a pipe only the final answer, and progress to stderr", async () => {
    const { keelson, file } = await setUp(bumpy, { cost: { input: 1000, output: 1000 } });
    const { code, stdout, stderr } = await keelson(["run", "--yes", "x"]);
    expect([code, stdout, file("log")]).toEqual([0, "The answer\n", "1\n"]);
    expect(stderr).toMatch(
      /^session \S+\n✓ exec echo 1 >> log .*\n↻ timeout .*\ncompleted · 2 steps · [\d,]+ tokens · \$/,
    );
  });

  it("prints one object with --json, and a line for each event with --events", async () => {
    const { keelson, json } = await setUp([...bumpy, ...bumpy]);
    expect(await json(["run", "-y", "x"])).toMatchObject({ status: "completed", text: "The answer", steps: 2 });
    const events = (await keelson(["run", "-y", "--events", "x"])).stdout.trimEnd().split("\n").map(JSON.parse);
    expect(events.map(({ type }) => type).join(" ")).toMatch(
      /^run\.start .*tool\.end .*attempt\.discarded .*run\.end$/,
    );
  });

  it("strips control sequences and keys from what models, tools and providers say", async () => {
    const answer = "a\x1b[2Jb\x1b]52;c;AAAA\x07c\x9b1md";
    const script = [exec("printf 'x\\033[31my'; exit 1"), faults.http(500, `bad ${KEY} \x1b[5m`), answer, answer];
    const { keelson } = await setUp(script);
    const { stdout, stderr } = await keelson(["run", "-y", "x"]);
    expect(stdout).toBe("abcd\n");
    expect(stderr).toMatch(/· xy .*bad \[redacted\]/s);
    expect(stderr).not.toContain("\x1b");
    const json = (await keelson(["run", "--json", "x"])).stdout;
    expect([json.includes("\x9b"), JSON.parse(json).text]).toEqual([false, answer]);
  });

  it("delivers a long answer whole to a slow reader", async () => {
    const answer = Array.from({ length: 100_000 }, (_, n) => n).join(" ");
    const { start } = await setUp([answer]);
    const run = start(["run", "x"]);
    run.child.stdout.pause();
    await until(() => run.stderr.includes("completed"));
    run.child.stdout.resume();
    expect((await run.done).stdout === `${answer}\n`).toBe(true);
  });

  it("stops quietly, ready to resume, when its reader goes away", async () => {
    const { start, json } = await setUp(() => ({ text: "word ".repeat(500), gapMs: 500 }));
    const run = start(["run", "--events", "x"]);
    await until(() => run.stdout);
    run.child.stdout.destroy();
    const { code, stderr } = await run.done;
    expect([code, stderr]).toEqual([130, expect.not.stringContaining("EPIPE")]);
    expect((await json(["sessions"])).sessions[0].status).toBe("aborted");
  });
});

describe("prompts", () => {
  it.each([
    [["-"], Buffer.from("\ufeff\r\n  two\r\nlines é\r\n", "utf16le"), "  two\nlines é"],
    [[], "\ufeffpiped\n", "piped"],
    [["Review:", "-"], "the diff\n", "Review:\n\nthe diff"],
    [["what", "is", "3", "-", "1"], undefined, "what is 3 - 1"],
    [["- fix a-b\n- then c"], undefined, "- fix a-b\n- then c"],
    [["--", "--help"], undefined, "--help"],
  ])("reads %j", async (args, input, expected) => {
    const { keelson, lastMessage } = await setUp(["Done"]);
    expect((await keelson(["run", ...args], { input })).code).toBe(0);
    expect(lastMessage().text).toBe(expected);
  });

  it("refuses stdin that is empty, binary or too large", async () => {
    const { keelson } = await setUp([]);
    expect((await keelson(["run"], { input: "" })).stderr).toMatch(/no prompt/);
    expect((await keelson(["run"], { input: Buffer.from(PNG, "base64") })).stderr).toMatch(/not text/);
    expect((await keelson(["run"], { input: Buffer.alloc(33 << 20, "a") })).stderr).toMatch(/over 32 MB/);
  });

  it("keeps the default system prompt the same, and passes --system, --thinking and --image on", async () => {
    const { keelson, provider, cwd } = await setUp(() => "Done");
    writeFileSync(join(cwd, "a.png"), Buffer.from(PNG, "base64"));
    await keelson(["run", "-s", "s", "one"]);
    await keelson(["--session=s", "run", "two"]);
    await keelson(["run", "--system", "Be brief.", "--thinking", "low", "--image", "a.png", "three"]);
    const [first, second, third] = provider.requests;
    expect([first.system, second.system, second.messages.length]).toEqual([
      expect.stringContaining(cwd),
      first.system,
      3,
    ]);
    expect(third).toMatchObject({ system: "Be brief.", body: { reasoning_effort: "low" }, messages: [{ images: 1 }] });
  });
});

describe("stopping and going on", () => {
  it("pauses for approval, and resumes from another folder in the run's own", async () => {
    const script = [exec("echo a >> log", "call_a"), exec("echo b >> log", "call_b"), "Done"];
    const { keelson, file, home, provider } = await setUp(script);
    const paused = await keelson(["run", "-s", "my job", "x"]);
    expect([paused.code, file("log")]).toEqual([3, undefined]);
    expect(paused.stderr).toMatch(/command: echo a >> log\n.*keelson resume --session 'my job' --approve call_a/);
    expect((await keelson(["resume", "--approve", "call_z"])).code).toBe(2);
    expect((await keelson(["resume", "--approve", "call_a"], { cwd: home })).code).toBe(3);
    expect(await keelson(["resume", "--deny", "call_b"])).toMatchObject({ code: 0, stdout: "Done\n" });
    expect(file("log")).toBe("a\n");
    expect(new Set(provider.requests.map(({ system }) => system)).size).toBe(1);
  });

  it("lets --yes approve what is waiting, but not what the config denies", async () => {
    const { keelson, file, configure } = await setUp([exec("echo a >> log"), "Done", exec("echo b >> log"), "Done"]);
    await keelson(["run", "x"]);
    expect((await keelson(["resume", "--yes"])).code).toBe(0);
    configure({ tools: { approval: "deny" } });
    expect((await keelson(["run", "--yes", "x"])).code).toBe(0);
    expect(file("log")).toBe("a\n");
  });

  it("resumes a budget stop with a higher limit", async () => {
    const { keelson, json, file } = await setUp([exec("echo 1 >> log"), exec("echo 2 >> log"), "Done"]);
    const stopped = await keelson(["run", "-y", "--max-steps", "1", "x"]);
    expect([stopped.code, stopped.stderr]).toEqual([
      1,
      expect.stringMatching(/blocked \(budget\).*higher --max-steps/s),
    ]);
    expect(await json(["resume", "-y", "--max-steps", "none"])).toMatchObject({ status: "completed", steps: 3 });
    expect(file("log")).toBe("1\n2\n");
  });

  it.each(["SIGINT", "SIGTERM"])("aborts on %s, with its result, and can be resumed", async (signal) => {
    const { start, keelson, provider } = await setUp([faults.stall("Half"), "Whole"]);
    const run = start(["run", "--json", "x"]);
    await until(() => provider.requests.length);
    run.child.kill(signal);
    const { code, stdout } = await run.done;
    expect([code, JSON.parse(stdout).status]).toEqual([130, "aborted"]);
    expect(await keelson(["resume"])).toMatchObject({ code: 0, stdout: "Whole\n" });
  });

  it("waits its turn on a busy session, and says so", async () => {
    const { start, provider } = await setUp([faults.stall(), "Second"]);
    const first = start(["run", "-s", "s", "one"]);
    await until(() => provider.requests.length);
    const second = start(["run", "-s", "s", "--json", "two"]);
    await until(() => /wait/i.test(second.stderr));
    first.child.kill("SIGKILL");
    expect(JSON.parse((await second.done).stdout).text).toBe("Second");
  });
});

describe("plugins", () => {
  it("loads tools and hooks from beside the config, and is not held up or garbled by them", async () => {
    const script = [{ calls: [{ name: "greet" }, ...exec("echo 1 > log").calls] }, "Done"];
    const { json, home, file, provider } = await setUp(script, { config: { plugins: ["./plugin.mjs"] } });
    const plugin = `console.log("noise"); Promise.reject(new Error("Stray.")); setInterval(() => {}, 1000);
      export default {
        tools: [{ name: "greet", execute: () => "hello from the plugin" }],
        hooks: { before_tool_call: ({ toolName }) => ({ block: toolName === "exec", blockReason: "No shell." }) },
      };`;
    writeFileSync(join(home, "plugin.mjs"), plugin);
    expect((await json(["run", "-y", "x"])).status).toBe("completed");
    expect(provider.requests[1].text).toMatch(/hello from the plugin.*No shell\./s);
    expect(file("log")).toBeUndefined();
  });

  it.each([
    ["export const tools = [];", /default export/],
    ["await new Promise(() => {});", /never settles/],
    ["export default { hook: {} };", /Did you mean "hooks"\?/],
    ["export default { tools: [{ name: 'a' }] };", /execute must be a function/],
    ["throw new Error('Broken.');", /plugin\.mjs: Broken\./],
  ])("refuses %s", async (source, expected) => {
    const { keelson, cwd } = await setUp([]);
    writeFileSync(join(cwd, "plugin.mjs"), source);
    const refused = await keelson(["run", "--plugin", "plugin.mjs", "x"]);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(expected) });
  });
});
