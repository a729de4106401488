// A model that is told only "no such file" tends to guess again, or to make the content up.
import { posix } from "node:path";
import { nearest } from "../../core/nearest.ts";
import { walk } from "./search/walk.ts";
import type { Located, Workspace } from "./workspace.ts";

const MOST_FILES_SEEN = 5000;
const MOST_NAMED = 12;
/** Without it a small model passes the question on to the user. */
const TRY_AGAIN = "Fix the call and try again, if you can.";

const stemOf = (name: string): string => posix.parse(name).name.toLowerCase();

/** An error that names the files which may have been meant. */
export async function missingFile(workspace: Workspace, { path, name }: Located): Promise<Error> {
  const files: string[] = [];
  for await (const batch of walk(workspace, "glob", "")) if (files.push(...batch) > MOST_FILES_SEEN) break;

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
  const more = files.length > MOST_NAMED ? ", and more that glob can find" : "";
  const there = files.length > 0 ? ` The workspace has: ${files.slice(0, MOST_NAMED).join(", ")}${more}.` : "";
  return new Error(`${path} does not exist.${there}`);
}
