// Node's own modules, for the code that a first answer loads. An `import` of one reads all of its lazy exports, which
// loads Web Crypto, worker threads, undici and more: several milliseconds of every start.

export const IS_NODE = !process.versions.bun && !process.versions.deno;

export const fs = process.getBuiltinModule("node:fs");
export const stream = process.getBuiltinModule("node:stream");
export const util = process.getBuiltinModule("node:util");
export const { isUtf8 } = process.getBuiltinModule("node:buffer");
export const { hash } = process.getBuiltinModule("node:crypto");
export const { setMaxListeners } = process.getBuiltinModule("node:events");
export const { createRequire } = process.getBuiltinModule("node:module");
export const { basename, dirname, isAbsolute, join, relative, resolve, sep } = process.getBuiltinModule("node:path");
export const { StringDecoder } = process.getBuiltinModule("node:string_decoder");
export const { urlToHttpOptions } = process.getBuiltinModule("node:url");

// Each of these loads at its first use.
export const http = (): typeof import("node:http") => process.getBuiltinModule("node:http");
export const https = (): typeof import("node:https") => process.getBuiltinModule("node:https");
export const asyncHooks = (): typeof import("node:async_hooks") => process.getBuiltinModule("node:async_hooks");
export const homedir = (): string => process.getBuiltinModule("node:os").homedir();
export const hostname = (): string => process.getBuiltinModule("node:os").hostname();
export const delay = (ms: number): Promise<void> => process.getBuiltinModule("node:timers/promises").setTimeout(ms);
