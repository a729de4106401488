import type { SavedOutputs } from "./types.ts";

declare module "./types.ts" {
  interface Store {
    outputs?(sessionId: string): Promise<Pick<SavedOutputs, "open"> | undefined>;
  }
}
