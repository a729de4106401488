export * from "./recover.ts";
export * from "./state.ts";
