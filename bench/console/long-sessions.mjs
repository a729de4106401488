// Long sessions, run step by step with their compactions and checkpoints, and the first view of one.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { keelson, scriptedTransport } from "./built.mjs";

export const LONG_SESSIONS = {
  long: { name: "One run", stepsPerRun: Infinity },
  many: { name: "Runs of 10", stepsPerRun: 10 },
};

export async function writeLongSessions(store, steps) {
  for (const [sessionId, { stepsPerRun }] of Object.entries(LONG_SESSIONS)) {
    let taken = 0;
    const transport = scriptedTransport({
      contextWindow: 32_000,
      cost: { input: 1, output: 4 },
      script({ tools, toolChoice }) {
        // It would keep every request.
        transport.requests.length = 0;
        if (tools.length === 0 || toolChoice === "none") return "A summary.";
        const isLast = ++taken === steps || taken % stepsPerRun === 0;
        return isLast ? "Done." : { calls: [{ name: "look", args: { n: taken } }] };
      },
    });
    const execute = ({ n }) => `line${n}x ${"A line. ".repeat(25)}`;
    const tools = [keelson.defineTool({ name: "look", description: "look", parameters: { type: "object" }, execute })];
    const runner = await keelson.createRunner({ config: transport.config, transport, store, tools });
    while (taken < steps) {
      const { status, message } = await runner.run({ sessionId, prompt: "Look.", limits: { maxSteps: null } });
      if (status !== "completed") throw new Error(`The session ${sessionId} stopped: ${message}`);
    }
    await runner.close();
  }
}

/** `place` is a state folder or a database's URL. `how` is `tail`, or `whole` for a store without its bookmarks. */
export function firstView(place, sessionId, path, how) {
  const script = join(import.meta.dirname, "first-view.mjs");
  return JSON.parse(execFileSync(process.execPath, [script, place, sessionId, path, how], { maxBuffer: 1 << 26 }));
}
