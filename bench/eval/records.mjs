import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const digestOf = (value) => createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);

/** A folder of JSON files, each of which is whole even when the eval is interrupted. */
export function recordsIn(folder) {
  const pathOf = (name) => join(folder, `${name}.json`);
  return {
    read: (name) => (existsSync(pathOf(name)) ? JSON.parse(readFileSync(pathOf(name), "utf8")) : undefined),
    write(name, value) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(`${pathOf(name)}.part`, JSON.stringify(value, null, 1));
      renameSync(`${pathOf(name)}.part`, pathOf(name));
    },
  };
}
