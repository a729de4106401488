export * from "./function-tools.ts";
export * from "./normalize.ts";
export type { JsonSchema } from "./walk.ts";
