// A model that is told only "no such file" tends to guess again, or to make the content up.
import { posix } from "node:path";
import { nearest } from "../../core/nearest.ts";
import { walk } from "./search/walk.ts";
import { type Located, TRY_AGAIN, type Workspace } from "./workspace.ts";

const MOST_FILES_SEEN = 5000;
const MOST_NAMED = 12;

const stemOf = (name: string): string => posix.parse(name).name.toLowerCase();

async function filesIn(workspace: Workspace, folder: string, most: number): Promise<string[]> {
  const files: string[] = [];
  for await (const batch of walk(workspace, "glob", folder)) if (files.push(...batch) > most) break;
  return files;
}

function someOf(files: string[]): string {
  return files.slice(0, MOST_NAMED).join(", ") + (files.length > MOST_NAMED ? ", and more that glob can find" : "");
}

/** An error for a folder that was given in place of a file. */
export async function notAFile(workspace: Workspace, { path, name }: Located): Promise<Error> {
  const files = await filesIn(workspace, name, MOST_NAMED);
  const there = files.length > 0 ? ` It has: ${someOf(files)}.` : "";
  return new Error(`${path} is a folder. Give the path of a file.${there} ${TRY_AGAIN}`);
}

/** An error that names the files which may have been meant. */
export async function missingFile(workspace: Workspace, { path, name }: Located): Promise<Error> {
  const files = await filesIn(workspace, "", MOST_FILES_SEEN);
  const base = posix.basename(name);
  const named = (wanted: string | undefined): string[] => files.filter((file) => posix.basename(file) === wanted);
  const guesses = [
    () => named(base),
    () => files.filter((file) => stemOf(file) === stemOf(name)),
    () =>
      named(
        nearest(
          base,
          files.map((file) => posix.basename(file)),
        ),
      ),
  ];
  for (const guess of guesses) {
    const meant = guess().slice(0, 3);
    if (meant.length > 0) return new Error(`${path} does not exist. Did you mean ${meant.join(" or ")}? ${TRY_AGAIN}`);
  }
  const there = files.length > 0 ? ` The workspace has: ${someOf(files)}.` : "";
  return new Error(`${path} does not exist.${there}`);
}
