// Installs examples/support-desk against a packed tarball, and runs its tests. Part of pack-check.mjs.
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { findChromium, NO_CHROMIUM } from "./chromium.mjs";
import { root, step } from "./prepare.mjs";

const LEFT_BY_USE = ["node_modules", "package-lock.json", "dist", "data"];

export function checkSupportDesk(tarball, scratch) {
  const cwd = join(scratch, "support-desk");
  const filter = (path) => !LEFT_BY_USE.includes(basename(path));
  cpSync(join(root, "examples", "support-desk"), cwd, { recursive: true, filter });
  step("npm", ["install", "--no-audit", "--no-fund", "--loglevel=error", tarball], { cwd });
  for (const script of ["check", "build", "test"]) step("npm", ["run", "--silent", script], { cwd });

  if (!findChromium() && !process.env.KEELSON_REQUIRE_CHROMIUM) {
    return console.log(`The support desk builds, but its pages were not tried. ${NO_CHROMIUM}`);
  }
  const env = { ...process.env, SUPPORT_DESK: cwd };
  step(process.execPath, ["--test", "--test-reporter=spec", "test/support-desk/check.mjs"], { env });
}
