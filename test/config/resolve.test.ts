// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs name variables in this way
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { DEFAULT_RETRY_BUDGETS } from "@keelson/policy";
import fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { checkRunRequest, configJsonSchema, findConfigFile, resolveConfig } from "../../src/config/resolve.ts";
import { runRequest } from "../../src/config/run-shape.ts";
import { KeelsonError } from "../../src/core/errors.ts";

const folder = mkdtempSync(join(tmpdir(), "keelson-config-"));
afterAll(() => rmSync(folder, { recursive: true }));

const KEY = "sk-test-0123456789";
let files = 0;
function saved(content) {
  const file = join(folder, `${++files}.json`);
  writeFileSync(file, content);
  return file;
}

async function mistakeIn(content, env = {}) {
  const file = saved(content);
  const error = await resolveConfig(file, env).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "KeelsonError", code: "config" });
  expect(error.message).toContain(file);
  expect(error.message).not.toContain(KEY);
  return error.message;
}

describe("defaults", () => {
  it("fills in every section, and has no model when there is no key", async () => {
    const settings = await resolveConfig({ limits: { maxTokens: 9 }, lanes: { cron: 2 } }, {});
    expect(settings).toMatchObject({
      model: undefined,
      limits: { maxSteps: 500, maxTokens: 9, maxCostUsd: null },
      timeouts: { idleMs: null, approvalMs: null, toolMs: 600_000 },
      retries: DEFAULT_RETRY_BUDGETS,
      lanes: { main: 64, subagent: 8, cron: 2 },
      tools: { approval: "ask" },
    });
    expect(await resolveConfig(settings, {})).toBe(settings);
  });

  it("takes the model of the first provider that has a key, the config's own first", async () => {
    const env = { GROQ_API_KEY: KEY, GEMINI_API_KEY: `${KEY}g` };
    expect((await resolveConfig(undefined, env)).model).toMatch(/^google\//);
    expect((await resolveConfig({ providers: { groq: {} } }, env)).model).toMatch(/^groq\//);
    const local = { baseUrl: "localhost:8080", models: { small: {} } };
    expect((await resolveConfig({ providers: { local } }, env)).model).toBe("local/small");
  });

  it("lets a chosen model replace a primary that has no key", async () => {
    const settings = await resolveConfig({ model: "openai/x" }, { GEMINI_API_KEY: KEY }, { model: "Gemini/y" });
    expect(settings.model).toBe("google/y");
  });

  it("passes the library's functions through, and leaves a program's system prompt alone", async () => {
    const [key, sign, adapter] = [() => KEY, () => ({}), async () => ({})];
    const config = { model: "own/m", system: "${HOME}", providers: { own: { keys: [key], sign, adapter } } };
    const settings = await resolveConfig(config, { HOME: "/home" });
    expect(settings.providers.own).toEqual({ keys: [key], sign, adapter });
    expect(settings.system).toBe("${HOME}");
  });
});

describe("files", () => {
  const text = '{\n  // café ’\n  system: "café ’",\n  limits: { maxSteps: 7, },\n}\n';
  const utf16 = Buffer.from(`\ufeff${text}`, "utf16le");
  it.each([
    ["a byte order mark and CRLF", `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["UTF-16", utf16],
    ["big-endian UTF-16", Buffer.from(utf16).swap16()],
    ["Windows-1252", Buffer.from(text.replaceAll("’", "\x92"), "latin1")],
    ["an end-of-file mark", `${text}\x1a`],
    ["no-break spaces", text.replaceAll("  ", "\u00a0\u00a0")],
  ])("reads one saved with %s", async (_, content) => {
    expect(await resolveConfig(saved(content), {})).toMatchObject({ system: "café ’", limits: { maxSteps: 7 } });
  });

  it("reads an empty file as no settings", async () => {
    expect((await resolveConfig(saved("\n// later\n"), {})).limits.maxSteps).toBe(500);
  });

  it("finds plugins beside the file", async () => {
    const { plugins } = await resolveConfig(saved('{ plugins: ["./a.mjs", "lib/b.js", "@scope/pkg", "pkg"] }'), {});
    expect(plugins).toEqual([join(folder, "a.mjs"), join(folder, "lib/b.js"), "@scope/pkg", "pkg"]);
  });

  it("looks at the flag, then the variable, then the user's folder", () => {
    const env = { XDG_CONFIG_HOME: folder };
    expect(findConfigFile(undefined, env)).toBeUndefined();
    mkdirSync(join(folder, "keelson"));
    writeFileSync(join(folder, "keelson/keelson.json"), "{}");
    expect(findConfigFile(undefined, env)).toBe(join(folder, "keelson/keelson.json"));
    expect(findConfigFile(undefined, { ...env, KEELSON_CONFIG: "/b.json" })).toBe("/b.json");
    expect(findConfigFile("/a.json", { ...env, KEELSON_CONFIG: "/b.json" })).toBe("/a.json");
  });

  it("says why a file cannot be read", async () => {
    await expect(resolveConfig(join(folder, "absent"), {})).rejects.toThrow(/absent: there is no such file/);
    await expect(resolveConfig(folder, {})).rejects.toThrow(/is a folder/);
    expect(await mistakeIn(" ".repeat(5_000_000))).toMatch(/larger than 4 MB/);
  });
});

describe("mistakes", () => {
  it.each([
    [`{\n providers: { openai: { keys: ["${KEY}" "b"] } } }`, /line 2, column \d+.*missing comma/],
    ["{ model: “a/b” }", /line 1.*curly quotes/],
    ["{ modle: 'a/b' }", /modle is an unknown key\. Did you mean "model"\?/],
    ["{ maxSteps: 3 }", /Did you mean "limits\.maxSteps"\?/],
    ["{ constructor: 3 }", /constructor is an unknown key/],
    [`{ providers: { openai: { api_key: "${KEY}" } } }`, /providers\.openai\.api_key .* Did you mean "keys"\?/],
    ["{ providers: { a: { baseURL: 'x' } } }", /Did you mean "baseUrl"\?/],
    [`{ providers: { openai: { keys: "${KEY}" } } }`, /providers\.openai\.keys must be a list/],
    [`{ providers: { openai: { "${KEY}": 1 } } }`, /redacted.* is an unknown key/],
    [`{ model: "${KEY}" }`, /looks like a key/],
    ["{ limits: { maxSteps: '5' } }", /limits\.maxSteps must be a whole number, 1 or more, or null.*Remove the quotes/],
    ["{ timeouts: { toolMs: -1 } }", /timeouts\.toolMs must be a whole number, 1 or more, not -1/],
    ["{ tools: { approval: 'alow' } }", /tools\.approval cannot be "alow"\. Did you mean "allow"\?/],
    ["{ providers: { openai: { keys: ['${NOPE}'] } } }", /keys\[0\] uses the variable NOPE, which is not set/],
    ["{ model: 'antropic/claude' }", /model names an unknown provider, "antropic"\. Did you mean "anthropic"\?/],
    ["{ model: 'gpt-5' }", /provider\/model/],
    ["{ model: 'ollama/a', fallbacks: ['openai/b'] }", /fallbacks\[0\].*no key for openai\. Set OPENAI_API_KEY/],
    ["{ providers: { mine: {} } }", /providers\.mine\.baseUrl/],
    ["{ mcpServers: { files: { args: [] } } }", /mcpServers\.files\.command is missing/],
    ["[]", /must be an object, not a list/],
    ["null", /must be an object, not null/],
  ])("explains %s", async (content, expected) => {
    expect(await mistakeIn(content)).toMatch(expected);
  });

  it("names a variable whose key cannot be sent, but only when it is needed", async () => {
    const env = { OPENAI_API_KEY: "sk-abc…xyz" };
    expect(await mistakeIn("{ model: 'openai/a' }", env)).toMatch(/OPENAI_API_KEY holds characters/);
    expect((await resolveConfig({ model: "ollama/a" }, env)).model).toBe("ollama/a");
  });

  it("throws nothing but config errors, whatever it is given", async () => {
    const section = fc.constantFrom(...Object.keys(configJsonSchema.properties));
    const property = fc.asyncProperty(fc.dictionary(section, fc.jsonValue(), { maxKeys: 2 }), async (config) => {
      await resolveConfig(config, {}).catch((error) => expect(error).toBeInstanceOf(KeelsonError));
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("keys and variables", () => {
  const keysOf = async (config, env, name = "openai") => (await resolveConfig(config, env)).providers[name].keys;

  it.each([` ${KEY}\r\n`, `"${KEY}"`, `“${KEY}”`, `Bearer ${KEY}`, `'bearer ${KEY}'`, `\u200b${KEY}\ufeff\u00a0`])(
    "reads the key %j",
    async (pasted) => {
      expect(await keysOf(undefined, { OPENAI_API_KEY: pasted })).toEqual([KEY]);
      expect(await keysOf({ providers: { openai: { keys: [pasted] } } }, {})).toEqual([KEY]);
    },
  );

  it.each(["a,b", "a, b,", "a b", "a\nb\n", "a;b", '"a","b"', '["a", "b"]'])("reads the list %j", async (list) => {
    expect(await keysOf(undefined, { OPENAI_API_KEYS: list, OPENAI_API_KEY: "b" })).toEqual(["a", "b"]);
  });

  it("uses the usual variable only when the config has no keys, and never for a look-alike host", async () => {
    const env = { OPENAI_API_KEY: "usual", MY_PROXY_API_KEYS: "p1,p2" };
    expect(await keysOf({ providers: { openai: { keys: ["own", "own"] } } }, env)).toEqual(["own"]);
    const proxy = { providers: { "my-proxy": { preset: "openai", baseUrl: "http://127.0.0.1:1" } } };
    expect(await keysOf(proxy, env, "my-proxy")).toEqual(["p1", "p2"]);
  });

  it("reads an address from the preset's variable", async () => {
    const { providers } = await resolveConfig(undefined, { OPENAI_BASE_URL: ' "127.0.0.1:9/v1"\n' });
    expect(providers.openai.baseUrl).toBe("http://127.0.0.1:9/v1");
  });

  it("fills in text and numbers, with defaults and an escape", async () => {
    const file = saved('{ system: "${A} ${B:-b} $${C}", limits: { maxSteps: "${N}" } }');
    const settings = await resolveConfig(file, { A: "$& ${N}", N: "4" });
    expect(settings).toMatchObject({ system: "$& ${N} b ${C}", limits: { maxSteps: 4 } });
  });

  it("does not take a count of tokens for a secret", async () => {
    const { secrets } = await resolveConfig({ limits: { maxTokens: "${MAX_TOKENS}" } }, { MAX_TOKENS: "10000000" });
    expect(secrets.values).toEqual([]);
  });

  it("needs no variables for a server that is switched off", async () => {
    const off = { command: "x", env: { TOKEN: "${UNSET}" }, disabled: true };
    expect((await resolveConfig({ mcpServers: { off } }, {})).mcpServers.off.disabled).toBe(true);
  });

  it("collects every secret, and nothing else", async () => {
    const config = {
      providers: {
        own: {
          baseUrl: "http://me:secret-01@127.0.0.1:1/v1?api-key=secret-02",
          keys: ["secret-03", "${SHORT}"],
          headers: { Authorization: "Bearer secret-04", "X-Title": "public-title" },
        },
      },
      mcpServers: {
        a: { command: "x", args: ["--token", "secret-05"], env: { GITHUB_TOKEN: "secret-06", MODE: "public-mode" } },
        b: { url: "http://127.0.0.1:1/mcp", headers: { "x-api-key": "secret-07" } },
      },
      gateway: { webhook: { url: "http://127.0.0.1:1", secret: "secret-08" } },
    };
    const env = {
      SHORT: "k",
      KEELSON_TOKEN: "secret-09",
      KEELSON_DATABASE_URL: "postgres://me:secret-10@127.0.0.1/db",
      GROQ_API_KEY: "secret-11",
      PATH: "/bin",
    };
    const { secrets } = await resolveConfig(config, env);
    const all = Array.from({ length: 11 }, (_, i) => `secret-${String(i + 1).padStart(2, "0")}`).join(" ");
    expect(secrets.redact(`${all} public-title public-mode`)).toBe(
      `${"[redacted] ".repeat(11)}public-title public-mode`,
    );
    expect(secrets.cleanEnv(env)).toEqual({ PATH: "/bin" });
  });
});

describe("schemas", () => {
  it("accepts and refuses in the JSON Schema what the check does", async () => {
    const { secrets: _, ...settings } = await resolveConfig(
      { mcpServers: { a: { command: "x" } } },
      { XAI_API_KEY: KEY },
    );
    const editor = new Validator(configJsonSchema, "7");
    expect(editor.validate(JSON.parse(JSON.stringify(settings))).errors).toEqual([]);
    for (const wrong of [{ modle: "a" }, { limits: { maxSteps: 0 } }, { providers: { a: { sign: 1 } } }]) {
      expect(editor.validate(wrong).valid).toBe(false);
      await expect(resolveConfig(wrong, {})).rejects.toThrow(KeelsonError);
    }
  });

  it("checks the options of a run, and expands nothing in them", () => {
    const request = { system: "${HOME}", toolChoice: { name: "a" }, limits: { maxCostUsd: null }, thinking: "low" };
    expect(checkRunRequest({ ...request, lane: undefined })).toStrictEqual(request);
    expect(new Validator(runRequest.json(), "7").validate(request).valid).toBe(true);
    expect(() => checkRunRequest({ limits: { maxStep: 1 } })).toThrow(
      expect.objectContaining({ code: "usage", message: expect.stringMatching(/limits\.maxStep .*"maxSteps"/) }),
    );
    expect(() => checkRunRequest({ limits: { maxCostUsd: Number.NaN } })).toThrow(/not NaN/);
  });
});
