import { findConfigFile } from "../../config/file.ts";
import { createHttpTransport } from "../../providers/transport.ts";
import { defineCommand } from "../command.ts";
import { type Check, checkMcpServers, checkPlugin, checkSandbox, checkStore } from "../doctor/checks.ts";
import { checkModels } from "../doctor/models.ts";
import { EXIT } from "../exit-codes.ts";
import { AGENT_FLAGS, JSON_FLAG, PLACE_FLAGS } from "../flags.ts";
import { print, printJson, write } from "../output.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { type Colour, paint } from "../terminal/colour.ts";
import { count } from "../terminal/format.ts";

const MARKS: Record<Check["level"], [Colour, string]> = {
  ok: ["green", "ok  "],
  warn: ["yellow", "warn"],
  fail: ["red", "FAIL"],
};

export default defineCommand({
  usage: ["[options]"],
  about: `Checks the config, the store, the sandbox, plugins and MCP servers, and sends one short request for each key of each model.
Exits with 0 when nothing failed, 1 when a check did, and 2 when the config is wrong.`,
  flags: { model: AGENT_FLAGS.model, ...JSON_FLAG, ...PLACE_FLAGS },
  async run(flags) {
    const settings = await loadSettings(flags);
    requireModel(settings);
    const file = findConfigFile(flags.config, process.env);
    const pending: (Check | Promise<Check>)[] = [
      { subject: "config", level: "ok", detail: file ?? "none: using the environment" },
      checkStore(flags),
      checkSandbox(settings),
      ...settings.plugins.map((plugin) => checkPlugin(plugin, file)),
      ...checkMcpServers(settings, flags),
      ...checkModels(settings, createHttpTransport(process.env)),
    ];
    const checks: Check[] = [];
    for await (const check of pending) {
      checks.push(check);
      if (flags.json) continue;
      write("stdout", `${paint(...MARKS[check.level], "stdout")}  `);
      print(`${check.subject}: ${check.detail}`);
    }
    const failed = checks.filter(({ level }) => level === "fail").length;
    if (flags.json) printJson({ ok: failed === 0, checks });
    else print(failed ? `\n${count(failed, "check")} failed.` : "\nReady to run.");
    return failed ? EXIT.blocked : EXIT.completed;
  },
});
