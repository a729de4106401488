import { KeelsonError } from "../../core/errors.ts";
import { MAX_FILE_BYTES, readFileInput } from "../../core/files.ts";
import { isObject } from "../../core/json.ts";
import { type Content, isFile } from "../../core/messages.ts";

/** A queued run holds its files in one JSON text. */
const MOST_BYTES = 4 * MAX_FILE_BYTES;

export function fileParts(files: unknown): Content {
  if (!Array.isArray(files)) throw new KeelsonError("usage", "`files` must be an array.");
  let bytes = 0;
  return files.map((given: unknown, index) => {
    const part = readFileInput(given);
    if ("problem" in part) {
      const name =
        isObject(given) && typeof given.name === "string" ? ` (${JSON.stringify(given.name.slice(-80))})` : "";
      throw new KeelsonError("usage", `File ${index + 1}${name} ${part.problem}.`);
    }
    bytes += isFile(part) ? (part.file.size ?? 0) : 0;
    if (bytes <= MOST_BYTES) return part;
    throw new KeelsonError("usage", `The files have over ${MOST_BYTES} bytes in all. Send them in several messages.`);
  });
}
