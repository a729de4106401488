import { messageOf } from "../core/errors.ts";
import { loadPlugins as load, type Plugin } from "../runner/tools/plugins.ts";
import { reserveStdout, say } from "./output.ts";

/** A request that an observer sent off and never awaited must not end the job when it fails. */
function reportStray(error: unknown): void {
  say(`keelson: a promise that nothing awaited has failed, perhaps in a plugin: ${messageOf(error)}`);
}

/** Loads plugins into a process whose stdout and life they must not disturb. */
export function loadPlugins(plugins: readonly string[], configFile: string | undefined): Promise<Plugin> {
  reserveStdout();
  process.off("unhandledRejection", reportStray).on("unhandledRejection", reportStray);
  return load(plugins, configFile);
}
