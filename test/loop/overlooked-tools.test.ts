import { deniesFileAccess } from "@keelson/policy";
import { expect, test } from "vitest";
import { builtinTools } from "../../src/index.ts";
import { call, moves, stage } from "./stage.ts";

const DENIAL = "I’m not able to read files from your computer. If you can share the contents, I can help.";

test.each([
  [DENIAL, true],
  ["I'm sorry, but I don't have the capability to modify files like `app.yaml`.", true],
  ["I do not have access to the code you mean.", true],
  ["I don't have any way to see your project.", true],
  ["I can't open that folder. Please paste what is in it.", true],
  ["I can't modify this code to hide what it does.", false],
  ["I can't help with that. Please share another file.", false],
  ["I’m not able to look inside your files. If you can tell me where settings.ini is stored, I can help.", true],
  ["I can't open that file, as it holds private data. You can tell me what else you need.", false],
  ["I don't have access to live weather data.", false],
  ["The file is fine. I don't have access to the code of the server, though.", false],
  [`I don't have access to your files, but here is how. ${"Do this. ".repeat(80)}`, false],
])("whether %j denies access to files", (text, denies) => {
  expect(deniesFileAccess(text)).toBe(denies);
});

test("a model that denies its file tools is reminded once, and then its answer stands", async () => {
  const { run, requests } = await stage({ script: [DENIAL, DENIAL], tools: builtinTools() });
  const result = await run();
  expect([result.status, result.text, moves(result)]).toEqual(["completed", DENIAL, ["overlooked_tools → ask_again"]]);
  expect(requests[1].messages.at(-1).text).toMatch(/access.*read, write/);
});

test.each([
  ["with no built-in tools", { script: [DENIAL] }, {}],
  ["once it has tried a tool", { script: [call("nothing", {}), DENIAL], tools: builtinTools() }, {}],
  ["when it may call none", { script: [DENIAL], tools: builtinTools() }, { toolChoice: "none" }],
  ["when reminders are off", { script: [DENIAL], tools: builtinTools() }, { retries: { toolReminders: 0 } }],
])("it is believed %s", async (_, setting, options) => {
  const result = await (await stage(setting)).run(options);
  expect([result.text, moves(result)]).toEqual([DENIAL, []]);
});
