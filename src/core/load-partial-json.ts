import { onDemand } from "./on-demand.ts";

export const loadPartialJson = onDemand(() => import("./partial-json.ts"));
