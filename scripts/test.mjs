import { ensureBuilt, tool } from "./prepare.mjs";

ensureBuilt();
tool("vitest/vitest.mjs", ["run", ...process.argv.slice(2)], { stdio: "inherit" });
