// Rewrites the files that a first answer loads, so that V8 compiles them sooner. What they do stays the same.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { minifySync, parseSync } from "vite";

export async function quicken(dist) {
  // An install from git builds where loopback or the temporary folder may be out of reach.
  const coverage = await coverageOfFirstAnswer(dist).catch((error) => {
    console.warn(`The build is whole, but will start a little slower: its trial job failed. ${error.message}`);
    return [];
  });
  for (const { url, functions } of coverage) {
    const called = functions.flatMap(({ ranges: [whole] }) => (whole.count > 0 ? whole.endOffset : []));
    const code = readFileSync(new URL(url), "utf8");
    writeFileSync(new URL(url), inAscii(shortened(compiledAtOnce(code, new Set(called)))));
  }
}

/** What V8 ran of each built file during one `keelson run` against a scripted model. */
async function coverageOfFirstAnswer(dist) {
  const { scriptedProvider } = await import(pathToFileURL(join(dist, "testing.js")).href);
  const home = mkdtempSync(join(tmpdir(), "keelson-build-"));
  let provider;
  try {
    provider = await scriptedProvider({ script: [{ text: "Hello." }] });
    writeFileSync(join(home, "config.json"), JSON.stringify(provider.config));
    const args = [join(dist, "cli.js"), "run", "Say hello.", "--config", "config.json", "--state-dir", "state"];
    const coverage = join(home, "coverage");
    const env = { HOME: home, NODE_V8_COVERAGE: coverage, NODE_DISABLE_COMPILE_CACHE: "1" };
    await promisify(execFile)(process.execPath, args, { cwd: home, env, timeout: 60_000 });
    const { result } = JSON.parse(readFileSync(join(coverage, readdirSync(coverage)[0]), "utf8"));
    return result.filter(({ url }) => url.startsWith(`${pathToFileURL(dist).href}/`));
  } finally {
    await provider?.close();
    rmSync(home, { recursive: true, force: true });
  }
}

/**
 * V8 reads a function twice, as its file loads and at its first call, unless it stands in brackets. Those that end at
 * an offset in `called` get brackets. A declaration then moves to the top, where it took effect.
 */
function compiledAtOnce(code, called) {
  const { body } = parseSync("chunk.js", code).program;
  const eager = body.filter(({ type, end }) => type === "FunctionDeclaration" && called.has(end));
  const moved = eager.map(
    ({ id, start, end }) => `var ${id.name} = (${code.slice(start, id.start)}${code.slice(id.end, end)});\n`,
  );
  const top = body[0]?.start ?? 0;
  const rest = [top, ...eager.map(({ end }) => end)].map((start, at) => code.slice(start, eager[at]?.start));
  return [code.slice(0, top), ...moved, ...rest].join("");
}

/** Only names inside functions are shortened, and the lines stay, so a stack trace can be read. */
function shortened(code) {
  const keepNames = { function: true, class: true };
  const options = {
    module: true,
    compress: false,
    mangle: { toplevel: false, keepNames },
    codegen: { removeWhitespace: false },
  };
  const [program, ...licences] = code.split(/(?=^\/\*! This file includes)/m);
  return [minifySync("chunk.js", program, options).code, ...licences].join("\n");
}

/** One character beyond ASCII makes Node decode a whole file the slow way, and keep it at two bytes a character. */
function inAscii(code) {
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
