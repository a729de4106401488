// What the loop needs once a model has called a tool.
export { cancelCalls, closeOpenCalls } from "../waits/abandon.ts";
export { keepWaits, pause } from "../waits/waits.ts";
export { runTools } from "./calls.ts";
