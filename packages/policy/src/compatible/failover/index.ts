export * from "./reporting.ts";
export * from "./rotation.ts";
export * from "./thinking.ts";
