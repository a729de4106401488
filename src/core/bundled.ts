// esbuild turns each `require` in a CommonJS dependency, such as `pg`, into a call of the global one, which an ES module
// lacks. So it is supplied where an application has bundled Keelson, and nowhere else.
import { createRequire } from "./node.ts";

/** This file, or the one that Keelson's own build puts it in. */
const OWN_FILE = /\/(bundled\.ts|library-[\w-]+\.js)$/;

// A CommonJS bundle has no `import.meta.url`, and needs nothing.
if (import.meta.url && !OWN_FILE.test(import.meta.url)) globalThis.require ??= createRequire(import.meta.url);
