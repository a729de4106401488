import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const TOKEN = "a-token-for-this-benchmark";

/** Starts the built `keelson serve` on loopback, with a state folder of its own. */
export async function startGateway(config) {
  const dir = mkdtempSync(join(tmpdir(), "keelson-bench-"));
  writeFileSync(join(dir, "config.json"), JSON.stringify(config));
  const cli = resolve(process.env.KEELSON_CLI ?? "dist/cli.js");
  const child = spawn(process.execPath, [cli, "serve", "--port", "0", "--config", "config.json", "--state-dir", "."], {
    cwd: dir,
    env: { KEELSON_TOKEN: TOKEN },
    stdio: ["ignore", "pipe", openSync(join(dir, "log"), "w")],
  });
  process.on("exit", () => child.kill());
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  if (typeof line !== "string") throw new Error(readFileSync(join(dir, "log"), "utf8"));
  async function stop() {
    child.kill("SIGTERM");
    await exited;
    rmSync(dir, { recursive: true, force: true });
  }
  return { child, url: line.replace("listening on ", ""), stop };
}
