// A first request is sent without these parts of the loop.
import { preloadable } from "../core/on-demand.ts";

export const loadTools = preloadable(() => import("./tools/index.ts"));
export const loadRecovery = preloadable(() => import("./recovery/index.ts"));
