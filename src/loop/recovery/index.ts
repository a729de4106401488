// What the loop needs once a request has failed, or would not fit.
export { compact, makeRoom } from "./compaction.ts";
export { carryOut, decide } from "./recovery.ts";
