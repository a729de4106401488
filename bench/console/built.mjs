// The build that is measured.
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const cli = resolve(import.meta.dirname, "../..", process.env.KEELSON_CLI ?? "dist/cli.js");
const built = (name) => import(pathToFileURL(join(dirname(cli), name)));

export const [keelson, { createHandler }, { faults, scriptedProvider, scriptedTransport }] = await Promise.all(
  ["index.js", "http.js", "testing.js"].map(built),
);
