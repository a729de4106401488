// Real jobs through the command line, against a real model. Run with `npm run test:live`.
import { randomInt } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { createRunner } from "../../src/index.ts";
import { until } from "../cli/harness.ts";
import { liveAgent } from "./support/agent.ts";
import { chooseBackend } from "./support/backend.ts";

const JOB = "Read harbour.txt. What is the harbour code?";

const SETTINGS = {
  system: "Use the tools, then answer briefly.",
  // With `read` alone the prompt is short.
  tools: { rules: { deny: ["exec", "write", "edit", "grep", "glob"] } },
};

const backend = await chooseBackend(1024);
beforeEach(() => backend.start());
afterAll(() => backend.kill());

/** A folder whose file holds a code that no model can know without reading it. */
async function harbour(config) {
  const agent = await liveAgent({ ...SETTINGS, ...config });
  const code = String(randomInt(1000, 10_000));
  writeFileSync(join(agent.cwd, "harbour.txt"), `The harbour code is ${code}.\n`);
  return { ...agent, code };
}

describe.each(backend.apis)(`${backend.name} over %s`, (api) => {
  test("answers from a file that it reads, and a second run continues the conversation", async () => {
    const { code, run, show } = await harbour(backend.config(api));

    const first = await run(JOB);
    const second = await run("Say that code again.", { flags: ["--forbid", "read"] });
    await show();

    expect(first.eventsOf("tool.start")).toMatchObject([{ tool: "read" }]);
    expect(first.text).toContain(code);
    expect(first.usage.output).toBeGreaterThan(0);
    expect(second.eventsOf("tool.start")).toEqual([]);
    expect(second.text).toContain(code);
  });

  test("finishes although the server is killed in the middle, and runs no tool twice", async () => {
    const { code, run, show } = await harbour(backend.config(api));
    let hasResult = false;
    let failures = 0;
    let restarted;

    function onEvent({ type }) {
      hasResult ||= type === "tool.end";
      if (type === "recovery") failures++;
      if (!hasResult || type !== backend.midJob) return;
      // It stays down until Keelson has also found the port closed.
      restarted ??= backend
        .kill()
        .then(() => until(() => failures >= 2))
        .then(() => backend.start());
    }
    const result = await run(JOB, { onEvent });
    await restarted;
    await show();

    expect(result.recoveries.length).toBeGreaterThanOrEqual(2);
    expect(result.eventsOf("tool.start")).toHaveLength(1);
    expect(result.text.split(code)).toHaveLength(2);
  });

  test("finishes although the conversation outgrows a small window", async () => {
    // A window that is overstated keeps Keelson from asking for the real one, and so from compacting in time.
    const config = backend.config(api, { contextWindow: backend.overflows ? 32_768 : 1024 });
    const { code, run, show, stateDir } = await harbour(config);
    const runner = await createRunner({ config, stateDir });
    await runner.sessions.seed("live", logbook(20));
    await runner.close();

    const result = await run(JOB);
    await show();

    if (backend.overflows) expect(result.recoveries).toMatchObject([{ reason: "context_overflow", action: "compact" }]);
    expect(result.eventsOf("compaction.end")[0]).toMatchObject({ method: "summary" });
    expect(result.text).toContain(code);
  });
});

function logbook(days) {
  return Array.from({ length: days }, (_, day) => [
    {
      role: "user",
      content: `Note for day ${day + 1}: the wind was light, the sea was calm and the ferry left on time.`,
    },
    { role: "assistant", content: `The ferry left on time on day ${day + 1}.` },
  ]).flat();
}
