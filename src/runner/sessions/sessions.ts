// The runner's `sessions`. What is behind its methods is loaded on first use.
import { onDemand } from "../../core/on-demand.ts";
import type { Generation } from "../generation.ts";
import { repairHistory } from "../inputs/history.ts";
import type { Sessions } from "../types.ts";
import type { Operations } from "./operations.ts";

const loadOperations = onDemand(() => import("./operations.ts"));
const loadOverview = onDemand(() => import("./overview.ts"));

export function sessionsOf(current: () => Generation, onDeleted: (sessionId: string) => Promise<void>): Sessions {
  const { store } = current();
  const operations = async (): Promise<Operations> => (await loadOperations()).operationsOf(current, onDeleted);
  let overviews: Sessions["overview"] | undefined;

  return {
    list: (options) => store.list(options),
    read: async (sessionId, options) => (await operations()).read(sessionId, options),
    async seed(sessionId, messages, options) {
      // Copied at once, since the caller may change them while the rest loads.
      const history = repairHistory(messages);
      return (await operations()).seed(sessionId, history, options);
    },
    fork: async (sessionId, copyId) => (await operations()).fork(sessionId, copyId),
    compact: async (sessionId, options) => (await operations()).compact(sessionId, options),
    delete: async (sessionId) => (await operations()).delete(sessionId),
    async overview(sessionId, isEnough) {
      overviews ??= (await loadOverview()).overviewsOf(store);
      return overviews(sessionId, isEnough);
    },
  };
}
