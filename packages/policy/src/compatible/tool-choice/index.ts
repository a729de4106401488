export * from "./anthropic.ts";
export * from "./choice.ts";
export * from "./eligibility.ts";
