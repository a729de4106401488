import { execFileSync } from "node:child_process";
import { build } from "tsdown";
import { expect, test } from "vitest";
import { folder } from "../store/samples.ts";

test.runIf(process.platform !== "win32")("a module is loaded after a moment with no free descriptor", async () => {
  const outDir = folder();
  await build({
    config: false,
    entry: "src/core/on-demand.ts",
    outDir,
    platform: "node",
    dts: false,
    logLevel: "error",
  });
  const code = `import * as fs from "node:fs";
    import { onDemand } from "./on-demand.mjs";
    fs.writeFileSync("late.mjs", "export default 'loaded'");
    const held = [];
    try { for (;;) held.push(fs.openSync("late.mjs")); } catch {}
    setTimeout(() => held.forEach((fd) => fs.closeSync(fd)), 100);
    console.log((await onDemand(() => import("./late.mjs"))()).default);`;
  const args = ["-c", 'ulimit -n 64; exec "$0" --input-type=module -e "$1"', process.execPath, code];
  expect(execFileSync("sh", args, { cwd: outDir, encoding: "utf8" })).toBe("loaded\n");
});
