import type { CompactionReport } from "../core/events.ts";
import type { Runner } from "../runner/runner.ts";
import { say } from "./output.ts";

/** `undefined` when it was interrupted before it changed anything. */
export async function compactSession(
  runner: Runner,
  id: string,
  signal: AbortSignal,
): Promise<CompactionReport | undefined> {
  try {
    const report = await runner.sessions.compact(id, { signal });
    if (!signal.aborted || report.method !== "none") return report;
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  say("Interrupted. The history is as it was.");
  return undefined;
}
