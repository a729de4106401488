import { messageOf } from "../../../core/errors.ts";
import type { CallCheck } from "../../types.ts";
import { type Change, checkChange, makeChange } from "../change.ts";
import { missingFile } from "../missing.ts";
import { decoderFor, detectFormat, encodeText } from "../text-format.ts";
import type { Workspace } from "../workspace.ts";
import { explainMiss } from "./miss.ts";
import { type Edit, replaceText } from "./replace.ts";

export interface EditArgs extends Partial<Edit> {
  path: string;
  edits?: Edit[];
}

/** The whole file is held in memory. */
const MAX_EDIT_BYTES = 32 * 1024 * 1024;

export const check = (args: EditArgs, workspace: Workspace): Promise<CallCheck | undefined> =>
  checkChange(changeOf(args, workspace), workspace);

export const execute = (args: EditArgs, workspace: Workspace): Promise<string> =>
  makeChange(changeOf(args, workspace), workspace);

function editsOf({ oldText, newText, replaceAll, edits = [] }: EditArgs): Edit[] {
  if (oldText === undefined && newText === undefined && edits.length > 0) {
    return edits.map((edit) => ({ replaceAll, ...edit }));
  }
  if (oldText === undefined || newText === undefined) {
    throw new Error("Give both oldText, the text to replace, and newText. To replace the whole file, use write.");
  }
  // Models that fill in every field give the first change twice.
  return [
    { oldText, newText, replaceAll },
    ...edits.filter((edit) => edit.oldText !== oldText || edit.newText !== newText),
  ];
}

function changeOf(args: EditArgs, workspace: Workspace): Change {
  const { path } = args;
  return {
    tool: "edit",
    path,
    async plan(file) {
      const edits = editsOf(args);
      if (file.kind === "missing") {
        throw new Error(`${messageOf(await missingFile(workspace, file))} To create a file, use write.`);
      }
      if (file.size > MAX_EDIT_BYTES) throw new Error(`${path} is over the limit of ${MAX_EDIT_BYTES} bytes for edit.`);
      const old = await workspace.environment.read(file.realPath, 0, file.size);
      const format = detectFormat(old);
      const before = format ? decoderFor(format)(old) : "";
      if (!format || !encodeText(before, format)?.equals(old)) {
        throw new Error(`${path} holds bytes that are not text, and an edit would damage them.`);
      }

      let after = before;
      let count = 0;
      const allowances = new Set<string>();
      for (const [index, edit] of edits.entries()) {
        const outcome = replaceText(after, edit, format.lineEnd);
        if (!("text" in outcome)) {
          const problem =
            outcome.count === 0
              ? explainMiss(workspace.context.host.secrets.redact(after), edit, path)
              : `oldText occurs ${outcome.count} times in ${path}. Add the lines around it, or set replaceAll.`;
          throw new Error(edits.length > 1 ? `Nothing was changed. In edit ${index + 1}, ${problem}` : problem);
        }
        after = outcome.text;
        count += outcome.count;
        if (outcome.allowance) allowances.add(` The file differed from oldText in ${outcome.allowance}.`);
      }
      const bytes = encodeText(after, format);
      if (!bytes) {
        throw new Error(
          `${path} is not saved as Unicode, and cannot hold the characters of newText. Use write, which saves it as UTF-8.`,
        );
      }
      const report = `Replaced ${count} ${count === 1 ? "occurrence" : "occurrences"} in ${path}.`;
      const unchanged = `That changed nothing in ${path}: newText is the same as oldText.`;
      return { bytes, before, after, report: after === before ? unchanged : report + [...allowances].join("") };
    },
  };
}
