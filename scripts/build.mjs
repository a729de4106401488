import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { root, tool } from "./prepare.mjs";
import { quicken } from "./quicken.mjs";

tool("tsdown/dist/run.mjs", ["--log-level", "warn"]);
await quicken(join(root, "dist"));
tool("vite/bin/vite.js", ["build", "web", "--logLevel", "warn"]);

const { configJsonSchema } = await import(pathToFileURL(join(root, "dist/index.js")).href);
writeFileSync(join(root, "dist/keelson.schema.json"), `${JSON.stringify(configJsonSchema, null, 2)}\n`);
