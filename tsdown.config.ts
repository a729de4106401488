// The build is shaped for a fast start: few files to load, and no module that a run does not use.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { defineConfig, Rolldown, type UserConfig } from "tsdown";

/** Development dependencies that are built into dist/, without the parts that go unused. */
const INLINED: string[] = JSON.parse(readFileSync("scripts/inlined.json", "utf8"));
const PACKAGE_FOLDER = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/;
const BUILT_IN = INLINED.map((name) => new RegExp(`^${name}(/|$)`));

/** Its manifest names one file with side effects, by a pattern that also fits the file that holds every decoder. */
const treeshake = { moduleSideEffects: [{ test: /@exodus[\\/]bytes[\\/]/, sideEffects: false }] };

/** Found by a build of their own, since the graph of imports does not tell which of an index's exports are used. */
async function modulesLoadedWith(input: string[]): Promise<Set<string>> {
  const { output } = await Rolldown.build({
    input,
    platform: "node",
    external: (id) =>
      /^[@\w]/.test(id) && !/^(src|@keelson)\//.test(id) && !isAbsolute(id) && !BUILT_IN.some((name) => name.test(id)),
    treeshake,
    logLevel: "silent",
    write: false,
  });
  const chunks = output.filter((each) => each.type === "chunk");
  const needed = new Set(chunks.filter(({ isEntry }) => isEntry));
  for (const { imports } of needed) {
    for (const chunk of chunks) if (imports.includes(chunk.fileName)) needed.add(chunk);
  }
  const modules = [...needed].flatMap((chunk) => Object.entries(chunk.modules));
  return new Set(modules.filter(([, { renderedLength }]) => renderedLength > 0).map(([id]) => id));
}

function preloadableModules(): string[] {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
  return sources.flatMap((file) =>
    [...readFileSync(join("src", file), "utf8").matchAll(/preloadable\(\(\) => import\("([^"]+)/g)].map(
      ([, path = ""]) => resolve("src", dirname(file), path),
    ),
  );
}

/** What a run loads at its first tool call. Most runs never need the other parts that can be preloaded. */
const TOOLS = resolve("src/loop/tools/index.ts");
const preloadable = preloadableModules();
const [library, tools, preloaded, program, terminal] = await Promise.all([
  modulesLoadedWith(["src/index.ts"]),
  modulesLoadedWith([TOOLS]),
  modulesLoadedWith(preloadable),
  modulesLoadedWith(["src/cli/main.ts"]),
  modulesLoadedWith(["src/cli/commands/run.ts"]),
]);

/** Each is one file, and a module goes to the first that takes it. The rest load on demand. */
const groups: Rolldown.CodeSplittingGroup[] = [
  { name: "library", test: (id) => library.has(id) },
  { name: "tool-calls", test: (id) => tools.has(id) || id === TOOLS },
  { name: "preloaded", test: (id) => preloaded.has(id) || preloadable.includes(id) },
  // To import either of the files after this one is to run the command line, so they hold nothing that others use.
  { name: "shared", test: (id) => terminal.has(id) && !id.startsWith(resolve("src/cli")) },
  { name: "program", test: (id) => program.has(id) },
  { name: "terminal", test: (id) => terminal.has(id) },
];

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
    deps: { alwaysBundle: BUILT_IN, onlyBundle: false },
    plugins: [graphileRequires],
    treeshake,
    // Comments are a tenth of what Node has to read.
    inputOptions: { experimental: { attachDebugInfo: "none" } },
    outputOptions: {
      comments: { jsdoc: false },
      // Each use of a top-level `const` would check that it has been set.
      topLevelVar: true,
      codeSplitting: { groups },
      postFooter: licenceOfInlined,
    },
  },
  // Built apart, so that the library carries only the rules that it uses.
  { ...common, entry: { policy: "packages/policy/src/index.ts" } },
]);
