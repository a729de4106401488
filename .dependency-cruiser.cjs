// Imports point one way. A layer may import only the layers that are listed beside it.
const base = ["core"];
const parts = [...base, "context", "hooks", "providers", "store", "tools"];
const runner = [...parts, "loop", "scheduler", "config", "runner"];

const MAY_IMPORT = {
  core: [],
  context: base,
  hooks: base,
  providers: base,
  store: base,
  tools: base,
  config: [...base, "providers"],
  loop: parts,
  scheduler: [...parts, "loop"],
  runner,
  testing: [...parts, "config"],
  import: runner,
  http: ["core", "config", "context", "runner"],
  gateway: [...runner, "http"],
};

/** Any layer below the runner may name the shapes in these files, which hold no code. */
const CONTRACTS = "^src/(config|store|tools)/(types|entries)\\.ts$";

/** Built into dist/, and so not installed with it. */
const BUNDLED = `^(packages/policy|node_modules/(${require("./scripts/inlined.json").join("|")}))/`;

module.exports = {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([layer, allowed]) => ({
      name: `${layer}-imports-downwards`,
      severity: "error",
      from: { path: `^src/${layer}/` },
      to: {
        path: "^src/",
        pathNot: [`^src/(${[layer, ...allowed].join("|")})/`, ...(layer === "core" ? [] : [CONTRACTS])],
      },
    })),
    {
      name: "http-over-the-public-runner",
      severity: "error",
      from: { path: "^src/http/" },
      to: {
        path: "^src/(runner|context)/",
        pathNot:
          "^src/(runner/(runner|types|stored-types|agent-types|sessions/projection/(plot|queries))|context/tokens)\\.ts$",
      },
    },
    {
      name: "http-without-node-servers",
      comment: "It is a function from Request to Response, for any server.",
      severity: "error",
      from: { path: "^src/http/" },
      to: { path: ["^(node:)?(https?|http2|net|tls|stream|fs)(/|$)", "node_modules/@hono/node-server/"] },
    },
    {
      name: "policy-imports-nothing",
      severity: "error",
      from: { path: "^packages/policy/src/" },
      to: { pathNot: "^packages/policy/src/" },
    },
    {
      name: "policy-only-by-its-root",
      severity: "error",
      from: { path: "^src/" },
      to: { path: "^packages/policy/", pathNot: "^packages/policy/src/index\\.ts$" },
    },
    {
      name: "no-cycles",
      comment: "Imports of types and imports on demand count too.",
      severity: "error",
      from: {},
      to: { circular: true },
    },
    {
      name: "no-development-dependencies",
      severity: "error",
      from: { path: "^src/" },
      to: { dependencyTypes: ["npm-dev"], dependencyTypesNot: ["type-only", "npm-peer"], pathNot: BUNDLED },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
