import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let a proxy serve the console under any path.
  base: "./",
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    modulePreload: false,
    license: { fileName: "licences.txt" },
    target: ["chrome123", "firefox124", "safari17.5"],
  },
});
