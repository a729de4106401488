import { defineConfig } from "tsdown";

export default defineConfig({
  entry: {
    index: "src/index.ts",
    cli: "src/cli/main.ts",
    policy: "packages/policy/src/index.ts",
    testing: "src/testing/index.ts",
  },
  platform: "node",
  target: "node20",
  fixedExtension: false,
  dts: true,
});
