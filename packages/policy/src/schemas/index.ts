export * from "./function-tools.ts";
export * from "./normalize.ts";
export * from "./portable.ts";
export type { JsonSchema } from "./walk.ts";
