import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

/** Does the work, and prints as a line of JSON what it cost, with what it returned: a note, or figures of its own. */
export async function measure(work, stateDir) {
  const diskBefore = bytesIn(stateDir);
  const [before, startedAt] = [process.cpuUsage(), performance.now()];
  const outcome = await work();
  const { user, system } = process.cpuUsage(before);
  const cost = { cpuMs: (user + system) / 1000, wallMs: performance.now() - startedAt };
  const peakMb = process.resourceUsage().maxRSS / 1024;
  const own = typeof outcome === "string" ? { note: outcome } : outcome;
  console.log(JSON.stringify({ ...cost, peakMb, diskKb: (bytesIn(stateDir) - diskBefore) / 1000, ...own }));
}

function bytesIn(folder) {
  return readdirSync(folder).reduce((sum, name) => {
    const stats = statSync(join(folder, name));
    return sum + (stats.isDirectory() ? bytesIn(join(folder, name)) : stats.size);
  }, 0);
}
