// What a run needs beside a model.
import { randomUUID } from "node:crypto";
import type { Settings } from "../../config/types.ts";
import { systemClock } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { textContent } from "../../core/messages.ts";
import { openMcpServers } from "../../runner/tools/mcp.ts";
import type { Tool } from "../../tools/types.ts";
import type { PlaceFlags } from "../flags.ts";
import { loadPlugins } from "../plugins.ts";
import { databaseUrlOf, stateDirOf, withStore } from "../store.ts";
import { count } from "../terminal/format.ts";

export interface Check {
  subject: string;
  /** A run can go on past a warning. */
  level: "ok" | "warn" | "fail";
  reason?: string;
  detail: string;
}

async function attempt(subject: string, check: () => Promise<string>): Promise<Check> {
  try {
    return { subject, level: "ok", detail: await check() };
  } catch (error) {
    return { subject, level: "fail", detail: messageOf(error) };
  }
}

/** Writes a session and deletes it again. */
export function checkStore(flags: PlaceFlags): Promise<Check> {
  return attempt("store", () =>
    withStore(flags, async (store) => {
      const id = `doctor-${randomUUID()}`;
      const journal = await store.open(id, {});
      await journal.append([{ type: "message", message: { role: "user", content: textContent(id) }, at: Date.now() }]);
      await journal.close();
      await store.delete(id);
      return `${databaseUrlOf(flags) ? "the database" : stateDirOf(flags)} can be written`;
    }),
  );
}

/** A sandbox that cannot start is a failure only for a config that needs it. */
export async function checkSandbox({ tools, secrets }: Settings): Promise<Check> {
  const check = await attempt("sandbox", async () => {
    await (await import("../../tools/builtins/sandbox/index.ts")).checkSandbox(".", tools, secrets);
    return tools.sandbox ? "works" : "works, and --sandbox turns it on";
  });
  return check.level === "fail" && !tools.sandbox ? { ...check, level: "warn" } : check;
}

const listed = (tools: Tool[]): string => count(tools.length, "tool");

export function checkPlugin(plugin: string, configFile: string | undefined): Promise<Check> {
  return attempt(`plugin ${plugin}`, async () => {
    const { tools, hooks } = await loadPlugins([plugin], configFile);
    return `${listed(tools)}, ${count(hooks.flatMap(Object.keys).length, "hook")}`;
  });
}

export function checkMcpServers({ mcpServers, secrets }: Settings, flags: PlaceFlags): Promise<Check>[] {
  const enabled = Object.entries(mcpServers).filter(([, server]) => !server.disabled);
  return enabled.map(async ([name, server]): Promise<Check> => {
    const notices: string[] = [];
    const check = await attempt(`MCP server ${name}`, async () => {
      const mcpServers = { [name]: { ...server, required: true } };
      const servers = await openMcpServers({ mcpServers, secrets }, systemClock, process.env, stateDirOf(flags));
      const { tools } = await servers.offer([name], (notice) => notices.push(notice)).finally(() => servers.close());
      return notices.length > 0 ? `${listed(tools)}. ${notices.join(" ")}` : listed(tools);
    });
    return check.level === "ok" && notices.length > 0 ? { ...check, level: "warn" } : check;
  });
}
