// The build is shaped for a fast start: few files to load, and no module that a run does not use.
import { readdirSync, readFileSync } from "node:fs";
import { defineConfig, type Rolldown, type UserConfig } from "tsdown";

/** Development dependencies that are built into dist/, without the parts that go unused. */
const INLINED: string[] = JSON.parse(readFileSync("scripts/inlined.json", "utf8"));
const PACKAGE_FOLDER = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/;
const LIBRARY_ENTRY = /(?<!policy)[\\/]src[\\/]index\.ts$/;
const SHARED_BY_PROTOCOLS = /[\\/]providers[\\/](request|response)[\\/]/;

/** One file for all that the library's entry imports. Whatever is loaded on demand keeps a file of its own. */
const libraryChunk: Rolldown.CodeSplittingGroup = {
  name(id, graph) {
    const importers = new Set(graph.getModuleInfo(id)?.importers);
    for (const module of importers) {
      for (const next of graph.getModuleInfo(module)?.importers ?? []) importers.add(next);
    }
    const isNeeded = SHARED_BY_PROTOCOLS.test(id) || [...importers].some((module) => LIBRARY_ENTRY.test(module));
    return isNeeded ? "library" : null;
  },
};

/**
 * What graphile-worker gets for each `require`. cosmiconfig would run a config file of the working folder, and needs
 * `typescript`, which stops an application's bundler. The others become imports, which a bundler can follow.
 */
const FOR_GRAPHILE = new Map([
  ["cosmiconfig", "export const cosmiconfigSync = () => ({ search: () => null });"],
  ["json5", 'import json5 from "json5"; export const { parse } = json5;'],
  ["pg", 'import pg from "pg"; export const { Client, Pool } = pg;'],
]);
const STAND_IN = "\0graphile:";

const graphileRequires: Rolldown.Plugin = {
  name: "graphile-requires",
  resolveId: {
    order: "pre",
    handler: (id, importer = "") =>
      FOR_GRAPHILE.has(id) && /node_modules[\\/]graphile-worker[\\/].*\.js$/.test(importer) ? STAND_IN + id : null,
  },
  load: (id) => (id.startsWith(STAND_IN) ? FOR_GRAPHILE.get(id.slice(STAND_IN.length)) : null),
};

function licenceOfInlined({ moduleIds }: Rolldown.RenderedChunk): string {
  const packages = moduleIds
    .map((id) => PACKAGE_FOLDER.exec(id.replaceAll("\\", "/")))
    .filter((match) => match !== null);
  const folders = new Map(packages.map(([folder, name]) => [name, folder]));
  const notices = [...folders].map(([name, folder]) => {
    const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    return `/*! This file includes ${name}.\n\n${readFileSync(`${folder}/${licence}`, "utf8")}*/`;
  });
  return notices.join("\n");
}

const common: UserConfig = {
  platform: "node",
  target: "node20",
  fixedExtension: false,
  dts: true,
  checks: { pluginTimings: false },
};

export default defineConfig([
  {
    ...common,
    entry: {
      index: "src/index.ts",
      http: "src/http/index.ts",
      cli: "src/cli/main.ts",
      testing: "src/testing/index.ts",
    },
    deps: { alwaysBundle: INLINED.map((name) => new RegExp(`^${name}(/|$)`)), onlyBundle: false },
    plugins: [graphileRequires],
    // Comments are a tenth of what Node has to read.
    inputOptions: { experimental: { attachDebugInfo: "none" } },
    outputOptions: {
      comments: { jsdoc: false },
      codeSplitting: { groups: [libraryChunk] },
      postFooter: licenceOfInlined,
    },
  },
  // Built apart, so that the library carries only the rules that it uses.
  { ...common, entry: { policy: "packages/policy/src/index.ts" } },
]);
