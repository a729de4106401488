export { memoryStore } from "../store/memory.ts";
export { faults } from "./faults.ts";
export { type ScriptedProvider, scriptedProvider } from "./provider.ts";
export { type ScriptedTransport, scriptedTransport } from "./transport.ts";
export type {
  Fault,
  Script,
  ScriptedCall,
  ScriptedReply,
  ScriptedRequest,
  ScriptOptions,
  SeenMessage,
  Turn,
} from "./types.ts";
export { type VirtualClock, virtualClock } from "./virtual-clock.ts";
