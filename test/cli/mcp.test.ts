import { describe, expect, it } from "vitest";
import { EVERYTHING, node } from "../tools/mcp-helpers.ts";
import { setUp } from "./harness.ts";
import { hasScript, onTerminal } from "./pty.ts";

const config = { mcpServers: { ev: { ...node(EVERYTHING), trust: true, include: ["trigger-*"] } } };
const call = (name, args = {}) => ({ calls: [{ name: `ev__trigger-${name}`, args }] });
const GO_ON = /^Go on\? .* $/;

it("prints a server's question when nobody can answer it", async () => {
  const { keelson } = await setUp([call("elicitation-request")], { config });
  const { code, stderr } = await keelson(["run", "x"]);
  expect(code).toBe(3);
  expect(stderr).toMatch(/The MCP server "ev" asks: Please provide.*\nTo answer, on a terminal: keelson resume/);
});

describe.skipIf(!hasScript)("on a terminal", () => {
  it("fills in a server's form, and asks again for a value that does not fit", async () => {
    const setup = await setUp([call("elicitation-request"), "Thanks"], { config });
    const screen = onTerminal(setup, ["run", "x"], { columns: 120 });
    await screen.answer(GO_ON, "y\r");
    for (const typed of ["", "Ada", "maybe", "y", "", "", "", "", "7", "", "", "Piano, Drums", "", "", ""]) {
      await screen.answer(/^[^:]+: $/, `${typed}\r`);
    }
    expect((await screen.done).code).toBe(0);
    const { content } = JSON.parse(/Raw result: (.*)/s.exec(setup.lastMessage().text)[1]);
    expect(content).toMatchObject({ name: "Ada", check: true, integer: 7, number: 3.14 });
    expect(content.untitledMultipleSelectEnum).toEqual(["Piano", "Drums"]);
    expect(screen.text()).toMatch(/must be of type "boolean", not string\nBoolean: y/);
    expect(screen.text().match(/^session /gm)).toHaveLength(1);
  });

  it("lets a chat put a question off, and then decline it", async () => {
    const setup = await setUp([call("elicitation-request"), "Never mind"], { config });
    const screen = onTerminal(setup, ["chat"], { columns: 40 });
    await screen.answer(/^> $/, "go\r");
    await screen.answer(GO_ON, "l\r");
    await screen.shows("Type /resume");
    await screen.answer(/^> $/, "/resume\r");
    await screen.answer(GO_ON, "n\r");
    await screen.shows("Never mind");
    expect(setup.lastMessage().text).toContain("declined");
  });

  it("shows progress that is only numbers", async () => {
    const setup = await setUp([call("long-running-operation", { duration: 600, steps: 1200 })], { config });
    await onTerminal(setup, ["run", "x"], { columns: 40 }).shows("/1200 · ev__trigger");
  });
});
