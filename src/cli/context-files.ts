// What a repository tells agents: its AGENTS.md files, and its skills.

import { decodeText } from "../core/decode.ts";
import { messageOf } from "../core/errors.ts";
import { basename, dirname, fs, join, relative } from "../core/node.ts";
import { isWithin } from "../core/paths.ts";
import { headOf } from "../core/text.ts";

const MOST_BYTES = 64 * 1024;
const MOST_SKILLS = 100;
const DESCRIPTION_CHARS = 1024;

export interface ContextFiles {
  /** To follow the system prompt. */
  text: string;
  /** The skills' folders, which may lie above the workspace. */
  readable: string[];
}

/** From the repository's root down. Outside a repository, only the folder itself. */
function foldersDownTo(cwd: string): string[] {
  const folders = [cwd];
  for (let folder = cwd; !fs.existsSync(join(folder, ".git")); folders.unshift(folder)) {
    if (dirname(folder) === folder) return [cwd];
    folder = dirname(folder);
  }
  return folders;
}

export async function readContextFiles(cwd: string, warn: (message: string) => void): Promise<ContextFiles> {
  const here = fs.realpathSync(cwd);
  const folders = foldersDownTo(here);
  function textOf(path: string): string {
    try {
      return fs.existsSync(path) ? readMarkdown(path, folders[0] ?? here, warn) : "";
    } catch (error) {
      warn(`Leaving out ${path}: ${messageOf(error)}`);
      return "";
    }
  }

  const sections = folders.flatMap((folder) => {
    const path = join(folder, "AGENTS.md");
    const text = textOf(path);
    return text ? `Instructions from ${relative(here, path)}:\n\n${text}` : [];
  });
  // A skill that is nearer replaces one of the same name.
  const skills = new Map<string, { path: string; description: string }>();
  for (const path of folders.flatMap(skillFilesIn)) {
    const text = textOf(path);
    if (!text) continue;
    const { name = basename(dirname(path)), description = "" } = await frontMatterOf(text);
    skills.set(name, { path: fs.realpathSync(path), description });
  }
  if (skills.size > MOST_SKILLS) warn(`Only the first ${MOST_SKILLS} of ${skills.size} skills are listed.`);
  const listed = [...skills].slice(0, MOST_SKILLS);
  const lines = listed.map(([name, { path, description }]) => `- ${name} (${relative(here, path)}): ${description}`);
  if (lines.length > 0) sections.push(`Skills. When one fits the job, read its file first.\n${lines.join("\n")}`);
  return { text: sections.join("\n\n"), readable: listed.map(([, { path }]) => dirname(path)) };
}

function skillFilesIn(folder: string): string[] {
  const skills = join(folder, ".agents", "skills");
  try {
    return fs
      .readdirSync(skills)
      .sort()
      .map((name) => join(skills, name, "SKILL.md"));
  } catch {
    return [];
  }
}

/** A repository is a stranger's work, and a link in it must not send the user's own files to the model. */
function readMarkdown(path: string, repository: string, warn: (message: string) => void): string {
  const real = fs.realpathSync(path);
  const stats = fs.statSync(real);
  if (!isWithin(repository, real) || !/\.(md|mdc|txt)$|rules$/i.test(real) || !stats.isFile()) {
    throw new Error("it is not a Markdown file of this repository.");
  }
  if (stats.size > MOST_BYTES && basename(path) === "AGENTS.md") warn(`Only the first 64 KiB of ${path} are used.`);
  const buffer = Buffer.alloc(Math.min(stats.size, MOST_BYTES));
  const fd = fs.openSync(real, "r");
  try {
    return decodeText(buffer.subarray(0, fs.readSync(fd, buffer)))
      .replace(/\r\n?/g, "\n")
      .trim();
  } finally {
    fs.closeSync(fd);
  }
}

async function frontMatterOf(text: string): Promise<{ name?: string; description?: string }> {
  const source = /^---[ \t]*\n(.*?)\n---[ \t]*(\n|$)/s.exec(text)?.[1] ?? "";
  const { parseDocument } = await import("yaml");
  const document = parseDocument(source, { schema: "failsafe", logLevel: "silent" });
  const field = (name: string): string | undefined => {
    // People write a colon in a description without quoting it, which is not YAML.
    const value = document.errors.length > 0 ? new RegExp(`^${name}:(.*)$`, "m").exec(source)?.[1] : document.get(name);
    return (typeof value === "string" && headOf(value.replace(/\s+/g, " ").trim(), DESCRIPTION_CHARS)) || undefined;
  };
  return { name: field("name"), description: field("description") };
}
