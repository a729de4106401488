import { parseJson } from "../../core/json.ts";
import { fs, join } from "../../core/node.ts";
import { checkScope } from "../ids.ts";
import { fitNotes } from "../notes.ts";
import type { NoteStore } from "../types.ts";
import { onDisk, openPrivate, syncData, syncFolder, writeAll } from "./disk.ts";
import { linesBackward, type Source, withSource } from "./lines.ts";
import { fileNameOf } from "./names.ts";

/** A file for each scope, with one JSON string for each note. */
export function fileNotes(folder: string): NoteStore {
  function pathOf(scope: string): string {
    checkScope(scope);
    return join(folder, `${fileNameOf(scope)}.jsonl`);
  }
  return {
    read: (scope, maxChars) =>
      onDisk("read notes", () => withSource(pathOf(scope), (source) => fitNotes(notesIn(source), maxChars)) ?? ""),
    append: (scope, text) =>
      onDisk("save a note", async () => {
        const fd = openPrivate(pathOf(scope), "a");
        try {
          // The line end comes first too, so that a torn note cannot spoil this one.
          writeAll(fd, `\n${JSON.stringify(text)}\n`);
          await syncData(fd);
          await syncFolder(folder);
        } finally {
          fs.closeSync(fd);
        }
      }),
  };
}

export function* notesIn(source: Source): Generator<string> {
  for (const { bytes } of linesBackward(source, 0)) {
    const note = bytes.length > 0 && parseJson(bytes.toString().trim());
    if (typeof note === "string") yield note;
  }
}
