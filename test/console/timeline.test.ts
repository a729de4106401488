import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { exec, until } from "../cli/harness.ts";
import { callTo, gate, inChromium, openConsole, soon } from "./harness.ts";
import { writeLongSession } from "./long-session.ts";

const AT_TIMELINE = "session=s&view=timeline";
const figure = (page, name) => page.locator(".figures > div", { hasText: name }).locator("dd").textContent();
const rowNames = (page) => page.locator(".row-name strong").allTextContents();

inChromium("the timeline", () => {
  test("each failure has its words and decision, and a benched key can be told from its neighbour and reset", async () => {
    const usage = { input: 25_000, cacheRead: 75_000, output: 0 };
    const script = [
      faults.http(401, { error: { message: "This key was revoked" } }),
      faults.serverError(),
      { text: "Done.", usage },
    ];
    const { page, say, link } = await openConsole(script);
    await say("Go");
    await link("Timeline").click();
    await soon(() => rowNames(page)).toEqual(["Prompt", "Auth", "Server error", "Wait", "Step 1", "Completed"]);
    expect(await page.locator(".row-why").first().textContent()).toBe(
      "401: This key was revoked Bench this key; take the next key",
    );
    await soon(() => page.locator(".chip").allTextContents()).toEqual(["key 1 …aaaa", "key 2 …bbbb", "key 2 …bbbb"]);
    expect(await page.getByRole("slider").getAttribute("aria-valuetext")).toBe(
      "Step 1: 100,000 of 200,000 tokens (50%) · 75% cached · $0.25 so far",
    );

    await link("Keys and models").click();
    const key = page.getByRole("listitem").filter({ hasText: "scripted key 1 …aaaa" });
    expect(await key.textContent()).toMatch(/Cooling down.*Auth, 1 failure\..*min.* left.*401: This key was revoked/);
    expect(await page.content()).not.toMatch(/sk-console/);
    await key.getByRole("button").click();
    await key.getByText("Ready").waitFor();
  });

  test("the key of a provider outside the chain is known as the config's", async () => {
    const { page } = await openConsole([faults.auth()], {
      before: ({ run }) => run({ prompt: "Go", model: "unpriced/model" }),
      hash: "view=health",
    });
    await page.getByRole("listitem").filter({ hasText: "unpriced key 1 …cccc" }).getByText("Cooling down").waitFor();
    expect(await page.getByText("another config").count()).toBe(0);
  });

  test.each([
    ["a cooldown", ["One"], 2],
    ["a closed gate", ["One", "Two"], 1],
  ])("a run that waits out %s shows the wait, and its duration goes on meanwhile", async (_, prompts, rounds) => {
    const refusal = faults.rateLimit({ retryAfterMs: 200_000 });
    const { page, call } = await openConsole(refusal, {
      async before({ call, stage }) {
        // A refusal binds others once two runs have met it: one after the other, or as a crowd.
        for (let round = 1; round <= rounds; round++) {
          const { held, open } = gate(refusal);
          stage.script = () => held;
          const ids = [];
          for (const prompt of prompts) {
            ids.push((await call("runs", { prompt: `${prompt} ${round}`, model: "busy/model" })).sessionId);
          }
          await until(() => stage.requests.length === round * prompts.length);
          open();
          for (const id of ids) await until(async () => (await call(`sessions/${id}`)).troubles.length > 0);
        }
        await call("runs", { sessionId: "s", prompt: "Me too", model: "busy/model" });
      },
      hash: AT_TIMELINE,
    });
    await page
      .locator(".activity")
      .getByText(/Waiting .*for .*busy\/model/)
      .waitFor();
    await soon(() => rowNames(page)).toEqual(["Prompt", "Wait"]);
    const before = await figure(page, "Duration");
    await soon(() => figure(page, "Duration")).not.toBe(before);
    await call(`runs/${(await call("sessions/s")).currentRunId}/abort`, {});
    await soon(() => rowNames(page)).toEqual(["Prompt", "Wait", "Aborted"]);
    expect(await page.locator(".row.wait").textContent()).toContain("for busy/model");
    expect(await page.locator(".time-spent li", { hasText: "Waits" }).textContent()).not.toContain("none");
    await page.locator(".row.wait .row-name").click();
    await page.locator(".row.wait").getByText("Planned").waitFor();
  });

  test("the peak context counts a request that failed, and a cost that lacks prices says so", async () => {
    const big = "word ".repeat(40_000);
    const { page } = await openConsole(
      [
        faults.serverError(),
        { ...callTo("read", { path: "." }), usage: { input: 1000 } },
        { text: "Done.", usage: { input: 500, output: 0 } },
      ],
      {
        async before({ run, call }) {
          const { runId } = await run({ sessionId: "s", prompt: big, limits: { maxSteps: 1 } });
          await call(`runs/${runId}/resume`, { model: "unpriced/model", limits: { maxSteps: 5 } });
          await call(`runs/${runId}?waitMs=60000`);
        },
        hash: AT_TIMELINE,
      },
    );
    expect(await figure(page, "Peak context")).toMatch(/^[23]\d% /);
    expect(await figure(page, "Cost")).toBe("≥ $0.0040 500 tokens have no price");
    await page.locator(".page-facts").getByText("≥ $0.0040").waitFor();
    await page.locator(".session-facts").getByText("≥ $0.0040").waitFor();
  });

  test("the peak context is judged by the window that a refusal names", async () => {
    const refusal = faults.http(400, { error: { message: "prompt is too long: 9000 tokens > 8000 maximum" } });
    const { page } = await openConsole([refusal], {
      before: ({ run }) => run({ sessionId: "s", prompt: "Go" }),
      hash: AT_TIMELINE,
    });
    expect(await figure(page, "Peak context")).toBe("112% 9k of 8k");
  });

  test("an aborted attempt, a failed summary and a compaction on request are in the cost and the rows", async () => {
    const priced = (text) => ({ text, usage: { input: 25_000, output: 0 } });
    const script = [
      priced("word ".repeat(2000)),
      faults.stall("Half"),
      faults.serverError(),
      priced("A summary. ".repeat(20)),
    ];
    const { page, call } = await openConsole(script, {
      async before({ run, call, start, stage }) {
        await run({ sessionId: "s", prompt: "word ".repeat(2000) });
        const { runId } = await call("runs", { sessionId: "s", prompt: "Go on" });
        await until(() => stage.requests.length === 2);
        await call(`runs/${runId}/abort`, {});
        await once(start(["sessions", "compact", "s"]), "exit");
      },
      hash: AT_TIMELINE,
    });
    await soon(() => rowNames(page)).toEqual([
      "Prompt",
      "Aborted attempt",
      "Aborted",
      "Summary",
      "Summary",
      "Compaction",
    ]);
    expect(await figure(page, "Failed attempts")).toMatch(/^2 /);
    const { runs, usage } = await call("sessions/s");
    expect(await figure(page, "Cost")).toContain(`$${runs[1].usage.costUsd.toFixed(2)}`);
    expect([runs[1].usage.costUsd >= 0.1, usage.costUsd >= 0.2]).toEqual([true, true]);
    expect((await call("sessions")).sessions[0].usage).toEqual(usage);
  });

  test("after a kill the call reads as cut off, and the downtime is not work", async () => {
    const { page, log, link, call, kill, serve, status } = await openConsole([callTo("hang")], {
      before: ({ call }) => call("runs", { sessionId: "s", prompt: "Go", agent: "desk" }),
      hash: AT_TIMELINE,
    });
    await page.locator(".row.tool").getByText("running").waitFor();
    await kill();
    await serve();
    await status("Completed");
    await page.locator(".row.tool").getByText("cut off", { exact: true }).waitFor();
    await page.getByText(/Not counted: .* down/).waitFor();
    const [run] = (await call("sessions/s")).runs;
    expect([run.timeMs.tool ?? 0, run.durationMs + run.downMs]).toEqual([0, run.endedAt - run.startedAt]);
    await link("Conversation").click();
    expect(await log.locator(".call .badge").textContent()).toBe("Cut off");
  });

  test("a call whose command line was killed reads as cut off, though nobody has resumed it", async () => {
    const { page, log, link, status } = await openConsole([exec("sleep 5")], {
      async before({ start, call }) {
        const child = start(["run", "Go", "--session", "s", "--yes"]);
        await until(async () => (await call("sessions/s").catch(() => {}))?.calls[0]?.state === "started");
        child.kill("SIGKILL");
        await once(child, "exit");
      },
      hash: "session=s",
    });
    await status("Crashed");
    await log.getByText("Cut off").waitFor();
    await link("Timeline").click();
    await page.locator(".row.tool").getByText("cut off").waitFor();
  });

  test("a parent's call leads to its child's run, and back", async () => {
    const { page, log, link } = await openConsole(
      [callTo("researcher", { prompt: "Which licence?" }), "MIT.", "It is MIT."],
      {
        before: ({ run }) => run({ sessionId: "s", prompt: "Find it", agent: "desk" }),
        hash: "session=s",
      },
    );
    await link("Open the child's run").click();
    await log.locator(".said").getByText("Which licence?").waitFor();
    await link("Timeline").click();
    await link("Parent session").click();
    await page.locator(".row.tool summary").click();
    await link("Open the child's run").click();
    await page.getByRole("heading", { name: "Which licence?" }).waitFor();
  });

  test("a long result can be read whole and searched, and the next failure may be a call's", async () => {
    const lines = Array.from({ length: 300 }, (_, n) => `line ${n} of the ${n === 150 ? "needle" : "report"}`);
    const { page, button } = await openConsole(
      [callTo("read", { path: "report.txt" }), callTo("read", { path: "absent" })],
      {
        async before({ cwd, run }) {
          writeFileSync(join(cwd, "report.txt"), lines.join("\n"));
          await run({ sessionId: "s", prompt: "Read" });
        },
        hash: AT_TIMELINE,
      },
    );
    await button("Next failure").click();
    await page.locator("summary:focus").getByText("error").waitFor();
    await page.getByLabel("Search this run").fill("NEEDLE");
    await page.getByText("1 of 1 match").waitFor();
    await page.locator(".sought summary").click();
    expect(await page.locator(".sought pre").textContent()).not.toContain("needle");
    await page.getByRole("button", { name: /^Show all/ }).click();
    await page.locator(".sought pre").getByText(lines[150]).waitFor();
  });

  test("the runs before the last hundred can be reached", async () => {
    const { page, button } = await openConsole([], {
      before: ({ stateDir }) => writeLongSession(stateDir, "s", 1, 130),
      hash: AT_TIMELINE,
    });
    await page.getByText("Waterfall of run 130").waitFor();
    await button("First runs").click();
    await page.getByLabel("Run", { exact: true }).selectOption("run-2");
    await page.getByText("Waterfall of run 2", { exact: true }).waitFor();
  });

  test("a session of 5,000 steps keeps a small page, and all of it can be reached", async () => {
    const { page, log, link, button } = await openConsole([], {
      before: ({ stateDir }) => writeLongSession(stateDir, "long", 5000),
      hash: "session=long",
    });
    const elements = () => page.evaluate(() => document.querySelectorAll("*").length);
    await log.getByText("Text of page 5000.").waitFor();
    expect(await elements()).toBeLessThan(1000);
    await button("First messages").click();
    await log.getByText("Text of page 1.").waitFor();
    await button("Later messages").click();
    await page.getByText("101–200 of 10,001").waitFor();
    expect(await elements()).toBeLessThan(1000);

    await link("Timeline").click();
    await page.getByText("Step 5000", { exact: true }).waitFor();
    const times = await page.locator(".time-spent .row-time").allTextContents();
    expect(times).toEqual(["8 min 20 s", "1 min 40 s", "250 ms", "2.5 s", "none"]);
    for (const step of [1000, 2000]) {
      await button("Next failure").click();
      await page.locator("summary:focus").getByText(`Busy before step ${step}`).waitFor();
    }
    await page.getByLabel("Search this run").fill("page-321.txt");
    await page.locator(".sought").getByText("page-321.txt").waitFor();
    expect(await elements()).toBeLessThan(2000);
  });
});
