// Rewrites the files that every run loads, so that V8 compiles them sooner. What they do stays the same.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { minifySync } from "vite";
import { coverageOf } from "./coverage.mjs";
import { withEagerFunctions } from "./eager.mjs";

const LOOK = "Look.";

export async function quicken(dist) {
  // An install from git builds where loopback or the temporary folder may be out of reach.
  const coverage = await coverageOfTrial(dist).catch((error) => {
    console.warn(`The build is whole, but will start a little slower: its trial job failed. ${error.message}`);
    return [];
  });
  for (const { url, functions } of coverage) {
    const called = functions.flatMap(({ ranges: [whole] }) => (whole.count > 0 ? whole.endOffset : []));
    const code = readFileSync(new URL(url), "utf8");
    writeFileSync(new URL(url), inAscii(shortened(withEagerFunctions(code, new Set(called)))));
  }
  // A job that ran before the rewrite must run after it.
  if (coverage.length > 0) await coverageOfTrial(dist);
}

/** What V8 ran of each built file: for the library's first answer, or else the command line's, or else a tool call. */
async function coverageOfTrial(dist) {
  const folder = `${pathToFileURL(dist).href}/`;
  const { scriptedProvider } = await import(`${folder}testing.js`);
  const home = mkdtempSync(join(tmpdir(), "keelson-build-"));
  let provider;
  try {
    provider = await scriptedProvider({ script: answer });
    writeFileSync(join(home, "config.json"), JSON.stringify(provider.config));
    writeFileSync(
      join(home, "app.mjs"),
      `import { createRunner, defineTool } from ${JSON.stringify(`${folder}index.js`)};
      const tools = [defineTool({ name: "look", description: "Looks.", parameters: { type: "object" }, execute() {} })];
      const runner = await createRunner({ config: ${JSON.stringify(provider.config)}, tools });
      for await (const event of runner.start({ prompt: process.argv[2] }).events);`,
    );
    const command = [join(dist, "cli.js"), "run", "Say hello.", "--config", "config.json"];
    // It loads whole soon after the start, and none of it need run.
    const preloaded = readdirSync(dist).filter((name) => /^preloaded-.*\.js$/.test(name));
    const files = preloaded.map((name) => ({ url: folder + name, functions: [] }));
    for (const args of [["app.mjs", LOOK], command, ["app.mjs", "Say hello."]])
      files.push(...(await coverageOf(args, home)));
    return [...new Map(files.map((file) => [file.url, file])).values()].filter(({ url }) => url.startsWith(folder));
  } finally {
    await provider?.close();
    rmSync(home, { recursive: true, force: true });
  }
}

function answer({ messages }) {
  return messages.at(-1).text === LOOK ? { calls: [{ name: "look", args: {} }] } : { text: "Hello." };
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
