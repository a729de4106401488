// Renders the manual's reference tables from the built package. Run it after a build to rewrite them.
// A page asks for a table with a line such as `<!-- table: config limits timeouts -->`.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { createHandler } from "../dist/http.js";
import { configJsonSchema, createRunner, memoryStore } from "../dist/index.js";
import { DEFAULT_RETRY_BUDGETS, RECOVERY_TABLE } from "../dist/policy.js";

const COOLS = { key: "the key", key_on_model: "the key, on that model", model: "the model, once it is left" };
const KINDS = { string: "text", integer: "whole number" };
/** A longer list would not fit a row. */
const MOST_FIELDS = 8;

const runner = await createRunner({ env: {}, store: memoryStore() });
const handler = createHandler(runner, { authenticate: () => undefined });
const { paths } = await (await handler(new Request("http://localhost/openapi.json"))).json();
await runner.close();

const code = (text) => `\`${text}\``;
const table = (heads, rows) =>
  [`| ${heads.join(" | ")} |`, `|${"---|".repeat(heads.length)}`, ...rows.map((row) => `| ${row.join(" | ")} |`)].join(
    "\n",
  );

function recovery() {
  const cell = ({ says, budget }, i) =>
    `${i + 1}. ${says}${budget ? ` (${code(budget)}: ${DEFAULT_RETRY_BUDGETS[budget]})` : ""}`;
  // The page states once what ends every row.
  const lasts = Object.values(RECOVERY_TABLE).flatMap(({ remedies }) => remedies.slice(-1));
  const isLastResort = (remedy) => lasts.every((last) => last.says === remedy.says);
  const rows = [...new Set(Object.values(RECOVERY_TABLE))].map((row) => [
    Object.keys(RECOVERY_TABLE)
      .filter((reason) => RECOVERY_TABLE[reason] === row)
      .map(code)
      .join(", "),
    row.remedies
      .filter((remedy) => !isLastResort(remedy))
      .map(cell)
      .join("<br>") || "None: a refused request is not sent to another model",
    COOLS[row.blames] ?? "nothing",
  ]);
  return table(["Reason", "Remedies, in order", "Cools"], rows);
}

const choicesOf = (schema) => schema.anyOf?.flatMap(choicesOf) ?? [schema];

function kindOf(schema) {
  const kinds = choicesOf(schema).map(({ type, enum: words, items, properties }) => {
    if (words) return words.map(code).join(", ");
    if (properties) return code(`{ ${Object.keys(properties).join(", ")} }`);
    return items ? `list of ${kindOf(items)}` : (KINDS[type] ?? type);
  });
  return kinds.join(" or ");
}

/** The keys at and under `key`. An object whose own keys have no descriptions is one row. */
function keysOf(key, schema) {
  const inner = choicesOf(schema).flatMap(({ properties = {}, items, additionalProperties: named }) => {
    if (items) return keysOf(`${key}[]`, items);
    if (named) return keysOf(`${key}.NAME`, named);
    return Object.entries(properties).flatMap(([name, field]) => keysOf(`${key}.${name}`, field));
  });
  if (!inner.some(([, field]) => field.description)) return [[key, schema]];
  const own = schema.anyOf && schema.description ? [[key, schema]] : [];
  return [...own, ...inner];
}

function config(...sections) {
  const rows = new Map();
  for (const [key, schema] of sections.flatMap((name) => keysOf(name, configJsonSchema.properties[name]))) {
    if (!schema.description) throw new Error(`The config key ${key} has no description.`);
    const value = key.split(".").reduce((inner, name) => inner?.[name], runner.settings);
    const shown = value === undefined ? "" : code(JSON.stringify(value));
    // Local and remote MCP servers share most keys. The later form's row stands.
    rows.set(key, [code(key), kindOf(schema), shown, schema.description.replaceAll("*", "\\*")]);
  }
  return table(["Key", "Type", "Default", "Meaning"], [...rows.values()]);
}

function routes() {
  const rows = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { summary, parameters, requestBody }]) => {
      const query = parameters.filter((parameter) => parameter.in === "query").map(({ name }) => name);
      const body = Object.keys(requestBody?.content["application/json"].schema.properties ?? {});
      const isListed = !requestBody || (body.length > 0 && body.length <= MOST_FIELDS);
      const fields = !isListed ? "See `/openapi.json`" : [...query, ...body].map(code).join(", ");
      return [code(`${method.toUpperCase()} ${path.replace("{id}", ":id")}`), summary, fields];
    }),
  );
  return table(["Route", "Use it to", "Query or body"], rows);
}

const TABLES = { recovery, config, routes };

/** The page, with each generated table as it should be today. */
export function withTables(page) {
  return page.replace(/^(<!-- table: (.*) -->)(\n\|.*)*/gm, (_, marker, words) => {
    const [name, ...args] = words.split(" ");
    return `${marker}\n${TABLES[name](...args)}`;
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const docs = new URL("../docs/", import.meta.url);
  for (const name of readdirSync(docs).filter((name) => name.endsWith(".md"))) {
    const page = new URL(name, docs);
    writeFileSync(page, withTables(readFileSync(page, "utf8")));
  }
}
