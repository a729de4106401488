import { ensureBuilt, tool } from "./prepare.mjs";

ensureBuilt();
// Imported late, since it needs what has just been installed.
const { ensureChromium } = await import("./chromium.mjs");
ensureChromium();
tool("vitest/vitest.mjs", ["run", ...process.argv.slice(2)], { stdio: "inherit" });
