import { codeOf, KeelsonError, messageOf } from "../core/errors.ts";
import { parseJson } from "../core/json.ts";
import { fs, homedir, join } from "../core/node.ts";
import { cleanPath, savedText } from "./pasted.ts";

const LARGEST_CONFIG_BYTES = 4 * 1024 * 1024;

const READ_PROBLEMS: Record<string, string> = {
  ENOENT: "there is no such file. Check the path, or create it.",
  EISDIR: "it is a folder. Name the file in it.",
  EACCES: "this user may not read it. Check its permissions.",
};

/** By what the offending line holds, the likely cure. The first that matches is given. */
const SYNTAX_CURES: [RegExp, string][] = [
  [/^\s*```/, "Remove the code fence."],
  [/^\s*[#;]/, "Start a comment with //."],
  [/[“”‘’]/, "Replace the curly quotes with straight ones."],
  [/[:[,]\s*\$\{/, "Put the variable in quotes."],
  [/\b(True|False|None)\b/, "Write true, false and null in lower case."],
  [/[\u200b-\u200f\u2060]/, "Type the line again: it holds an invisible character."],
  [/(?:)/, "Look for a missing comma, quote or bracket there or just before."],
];

export function defaultConfigFile(env: NodeJS.ProcessEnv): string {
  const folder = env.XDG_CONFIG_HOME || (process.platform === "win32" && env.APPDATA);
  return join(folder || join(env.HOME || homedir(), ".config"), "keelson", "keelson.json");
}

/** The flag, else `$KEELSON_CONFIG`, else the user's own file if there is one. Never the working folder. */
export function findConfigFile(flag: string | undefined, env: NodeJS.ProcessEnv): string | undefined {
  const named = flag ?? (env.KEELSON_CONFIG?.trim() || undefined);
  if (named !== undefined) return cleanPath(named);
  const file = defaultConfigFile(env);
  return fs.existsSync(file) ? file : undefined;
}

/** Reads pipes too, and stops as soon as there is too much. */
function readBytes(file: string): Uint8Array {
  const buffer = Buffer.allocUnsafeSlow(LARGEST_CONFIG_BYTES + 1);
  const fd = fs.openSync(file, "r");
  try {
    for (let size = 0; size < buffer.length; ) {
      const count = fs.readSync(fd, buffer, size, buffer.length - size, null);
      if (count === 0) return buffer.subarray(0, size);
      size += count;
    }
    throw new Error("it is larger than 4 MB. Check that it is the right file.");
  } finally {
    fs.closeSync(fd);
  }
}

function readText(file: string): string {
  try {
    return savedText(readBytes(file));
  } catch (error) {
    const problem = READ_PROBLEMS[codeOf(error) ?? ""] ?? messageOf(error);
    throw new KeelsonError("config", `Cannot read the config ${file}: ${problem}`);
  }
}

/** The line itself is never shown: it may hold a key. */
async function parseJson5(text: string, file: string): Promise<unknown> {
  const { default: json5 } = await import("json5");
  try {
    return json5.parse(text);
  } catch (error) {
    const { lineNumber = 1, columnNumber = 1 } = error as { lineNumber?: number; columnNumber?: number };
    const line = text.split("\n")[lineNumber - 1] ?? "";
    const problem = messageOf(error).replace(/^JSON5: | at \d+:\d+$/g, "");
    const cure = SYNTAX_CURES.find(([sign]) => sign.test(line))?.[1];
    const place = `line ${lineNumber}, column ${columnNumber}`;
    throw new KeelsonError("config", `${file}: bad syntax at ${place}: ${problem}. ${cure}`);
  }
}

export async function readConfigFile(file: string): Promise<unknown> {
  const text = readText(file);
  const isEmpty = text.split("\n").every((line) => /^\s*(\/\/|$)/.test(line));
  return isEmpty ? {} : (parseJson(text) ?? (await parseJson5(text, file)));
}
