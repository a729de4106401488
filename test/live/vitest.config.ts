import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  ...base,
  test: { include: ["test/live/*.live.ts"], reporters: "verbose", testTimeout: 900_000, hookTimeout: 900_000 },
});
