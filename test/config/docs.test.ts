import { readFileSync } from "node:fs";
import json5 from "json5";
import { expect, it } from "vitest";
import { configJsonSchema, resolveConfig } from "../../src/config/resolve.ts";

const page = readFileSync(new URL("../../docs/cli.md", import.meta.url), "utf8");

it("documents every section, with the real defaults", async () => {
  const settings = await resolveConfig({}, {});
  const rows = [...page.matchAll(/^\| `([a-z][\w.]+)` \| `(.+?)` \|/gm)];
  expect(rows.length).toBeGreaterThan(15);
  for (const [, path, value] of rows) expect(settings).toHaveProperty(path, JSON.parse(value));
  for (const key of Object.keys(configJsonSchema.properties)) expect(page).toContain(`\`${key}`);
});

it("shows a config that is valid", async () => {
  const config = json5.parse(/```json5\n(.*?)```/s.exec(page)[1]);
  const { providers } = await resolveConfig(config, { ANTHROPIC_API_KEY: "a", SPARE_KEY: "b", OPENAI_API_KEY: "c" });
  expect(providers.anthropic.keys).toEqual(["a", "b"]);
});
