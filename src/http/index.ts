export type { Caller, Permission } from "../core/callers.ts";
export { createHandler, type Handler, type HandlerOptions } from "./handler.ts";
