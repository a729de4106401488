// An `import` would read the module's lazy exports too, which on Node 24 loads worker threads and much else.
export const util = process.getBuiltinModule("node:util");
