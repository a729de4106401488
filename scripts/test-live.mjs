// Arguments go to vitest, such as `-t anthropic`.
import { ensureBuilt, tool } from "./prepare.mjs";

ensureBuilt();
tool("vitest/vitest.mjs", ["run", "--config", "test/live/vitest.config.ts", ...process.argv.slice(2)], {
  stdio: "inherit",
});
