import { expect } from "vitest";
import { setUp } from "../../cli/harness.ts";

const SETTINGS = {
  limits: { maxSteps: 8 },
  retries: {},
  // One thread of a busy machine is slow.
  timeouts: { idleMs: 900_000, compactionMs: 900_000 },
};

/** The command line, with one session. A run must end as completed, so it can have asked no question. */
export async function liveAgent(config) {
  const cli = await setUp();
  cli.configure({ ...SETTINGS, ...config });

  async function run(prompt, { flags = [], onEvent = () => {} } = {}) {
    const { child, done } = cli.start(["run", "--session", "live", "--events", ...flags, prompt]);
    const events = [];
    let rest = "";
    child.stdout.on("data", (text) => {
      const lines = (rest + text).split("\n");
      rest = lines.pop();
      for (const line of lines) onEvent(events[events.push(JSON.parse(line)) - 1]);
    });
    const { code: exitCode, stderr } = await done;
    const result = events.at(-1)?.result;
    if (exitCode !== 0) await show();
    expect(exitCode, result?.message ?? stderr).toBe(0);
    return { ...result, eventsOf: (type) => events.filter((event) => event.type === type) };
  }
  const show = async () => console.log((await cli.keelson(["sessions", "show", "live"])).stdout);
  return { run, show, cwd: cli.cwd, stateDir: cli.env.KEELSON_STATE_DIR };
}
