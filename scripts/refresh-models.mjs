// Rewrites src/providers/catalogue/data from the newest releases of two published catalogues. It needs npm and tar.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** By our preset, the provider's name in pi and in genai-prices. */
const PROVIDERS = {
  anthropic: ["anthropic", "anthropic"],
  azure: ["azure", "azure"],
  deepseek: ["deepseek", "deepseek"],
  google: ["google", "google"],
  groq: ["groq", "groq"],
  mistral: ["mistral", "mistral"],
  moonshot: ["moonshotai", "moonshotai"],
  openai: ["openai", "openai"],
  openrouter: ["openrouter", "openrouter"],
  together: ["together", "together"],
  xai: ["xai", "x-ai"],
  zhipu: ["zai", "zhipuai"],
};
const LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const RATES = {
  input: "input_mtok",
  output: "output_mtok",
  cacheRead: "cache_read_mtok",
  cacheWrite: "cache_write_mtok",
};
const OPTIONS = { temperature: "supportsTemperature", reasoning_effort: "supportsReasoningEffort" };

function unpack(name, folder) {
  mkdirSync(folder);
  const file = execFileSync("npm", ["pack", "--silent", `${name}@latest`], { cwd: folder, encoding: "utf8" }).trim();
  execFileSync("tar", ["xzf", file, "--strip-components=1"], { cwd: folder });
  const { version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  if (license !== "MIT") throw new Error(`${name} is now under ${license}. Check that NOTICE.md still covers it.`);
  console.log(`${name} ${version}`);
  return folder;
}

function fromPi({ id, contextWindow, maxTokens, cost, reasoning, thinkingLevelMap: map, compat = {} }) {
  // pi writes 0 for a cache rate that the provider does not have.
  const rates = ({ input, output, cacheRead, cacheWrite }) => ({
    input,
    output,
    cacheRead: cacheRead || undefined,
    cacheWrite: cacheWrite || undefined,
  });
  const tiers = (cost.tiers ?? []).map((tier) => ({ above: tier.inputTokensAbove, ...rates(tier) }));
  const takes = (level) => (level === "xhigh" || level === "max" ? Boolean(map[level]) : map[level] !== null);
  const refuses = Object.keys(OPTIONS).filter((option) => compat[OPTIONS[option]] === false);
  return {
    id: id.toLowerCase(),
    window: contextWindow,
    output: maxTokens,
    levels: reasoning && map ? LEVELS.filter(takes) : undefined,
    refuses: refuses.length > 0 ? refuses : undefined,
    // A router that picks the model has a price of zero or less, which means unknown.
    prices: cost.input > 0 || id.endsWith(":free") ? [rates(cost), ...tiers] : undefined,
  };
}

function fromGenai({ id, match, context_window, prices }) {
  const periods = Array.isArray(prices) ? prices : [{ prices }];
  const pattern = patternOf(match);
  return {
    id: id.toLowerCase(),
    match: pattern === patternOf({ equals: id }) ? undefined : pattern,
    window: context_window,
    prices: periods.flatMap(({ constraint: { start_date, start_time, end_time } = {}, prices }) => {
      const when = { from: start_date, hours: start_time && [start_time.slice(0, 5), end_time.slice(0, 5)] };
      return tiersOf(prices).map((tier) => ({ ...when, ...tier }));
    }),
  };
}

/** genai-prices has tiers for each rate, and we have rates for each tier. */
function tiersOf(prices) {
  const starts = Object.values(RATES).flatMap((name) => prices[name]?.tiers?.map(({ start }) => start) ?? []);
  return [undefined, ...new Set(starts.sort((a, b) => a - b))].map((above) => {
    const rate = (price) =>
      price?.tiers ? (price.tiers.findLast(({ start }) => start <= above)?.price ?? price.base) : price;
    const rates = Object.fromEntries(Object.entries(RATES).map(([ours, name]) => [ours, rate(prices[name])]));
    return { above, ...rates, input: rates.input ?? 0, output: rates.output ?? 0 };
  });
}

/** A regular expression for an id in lower case. */
function patternOf({ or, and, regex, equals, starts_with, ends_with, contains }) {
  if (or) return [...new Set(or.map(patternOf))].join("|");
  if (and) return `^${and.map((part) => `(?=.*?(?:${patternOf(part)}))`).join("")}`;
  if (regex) return regex;
  const literal = (equals ?? starts_with ?? ends_with ?? contains).toLowerCase().replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  return `${equals || starts_with ? "^" : ""}${literal}${equals || ends_with ? "$" : ""}`;
}

/** pi is the fresher. genai-prices adds older models, other spellings, and prices that change with the date or hour. */
function merge(fresh, older) {
  const today = new Date().toISOString();
  const rows = new Map(older.map((row) => [row.id, row]));
  for (const row of fresh) {
    const known = older.find(({ id, match }) => id === row.id || (match && new RegExp(match).test(row.id)));
    const same = rows.get(row.id);
    const scheduled = same?.prices?.some(({ from, hours }) => hours || from > today);
    const window = endsAtTier(row) ? Math.max(row.window, known?.window ?? 0) : row.window;
    rows.set(row.id, { ...same, ...row, window, prices: scheduled ? same.prices : (row.prices ?? known?.prices) });
  }
  return [...rows.values()];
}

/** pi has OpenAI's models twice: with their true levels under OpenAI, and with their whole windows under Azure. */
function reconcile({ openai, azure }) {
  for (const hosted of azure) {
    const own = openai.find(({ id }) => id === hosted.id);
    if (!own) continue;
    hosted.levels = own.levels;
    if (endsAtTier(own)) own.window = Math.max(own.window, hosted.window ?? 0);
  }
}

/** pi ends some windows where the dearer tier starts. */
function endsAtTier({ window, prices }) {
  return prices?.some(({ above }) => above && above === window);
}

const scratch = mkdtempSync(join(tmpdir(), "keelson-models-"));
try {
  const pi = unpack("@earendil-works/pi-ai", join(scratch, "pi"));
  const genai = unpack("@pydantic/genai-prices", join(scratch, "genai"));
  const { findProvider } = await import(pathToFileURL(join(genai, "dist/index.js")).href);
  const tables = {};
  for (const [preset, [piName, providerId]] of Object.entries(PROVIDERS)) {
    const byApi = JSON.parse(readFileSync(join(pi, `dist/providers/data/${piName}.json`), "utf8"));
    const fresh = Object.values(byApi)
      .flatMap(Object.values)
      .filter(({ type }) => type === "chat");
    tables[preset] = merge(fresh.map(fromPi), findProvider({ providerId }).models.map(fromGenai));
  }
  reconcile(tables);
  for (const [preset, rows] of Object.entries(tables)) {
    const file = fileURLToPath(new URL(`../src/providers/catalogue/data/${preset}.json`, import.meta.url));
    writeFileSync(file, `[\n${rows.map((row) => JSON.stringify(row)).join(",\n")}\n]\n`);
    console.log(`${preset}: ${rows.length} models`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
