import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { dollars, short } from "../../web/src/format.ts";
import { exec, until } from "../cli/harness.ts";
import { TOKEN } from "./gateway.ts";
import { callTo, inChromium, openConsole, PHONE, soon } from "./harness.ts";

const LONG = "x".repeat(300);
const CALLS = {
  Pay: callTo("pay", { amount: 90 }),
  Refund: callTo("refund"),
  Locate: callTo("locate"),
  Edit: callTo("edit", { path: "notes.txt", oldText: "one\ntwo\n", newText: "one\n2\n" }),
  Stop: faults.badRequest(),
  [LONG]: { ...exec(`echo ${LONG}`), text: LONG },
};
/** The prompt names the call, and its result is the answer. */
const byPrompt = ({ messages }) => CALLS[messages.at(-1).text] ?? messages.at(-1).text;
const AS_ANN = { as: "ann" };

async function pauseMany({ run, cwd }) {
  writeFileSync(join(cwd, "notes.txt"), "one\ntwo\n");
  for (const prompt of ["Pay", "Refund", "Locate"]) await run({ sessionId: prompt, prompt }, AS_ANN);
  await run({ sessionId: "Edit", prompt: "Edit" });
}

async function answerOf(call, sessionId) {
  const [{ runId }] = (await call(`sessions/${sessionId}`)).runs;
  await until(async () => (await call(`runs/${runId}`)).status === "completed");
  return (await call(`runs/${runId}`)).text;
}

inChromium("the console's pages", () => {
  test("a token in the link signs in, leaves the address and survives a reload", async () => {
    const { page, url, button } = await openConsole([], { hash: "view=health" });
    await page.getByText("Primary").waitFor();
    expect(page.url()).toBe(`${url}/#view=health`);
    await page.reload();
    await button("Sign out").click();
    await page.reload();
    await button("Sign in").waitFor();
  });

  test("a wrong token is refused, one that may not read is told so, and a pasted one is forgiven its wrapping", async () => {
    const { page, button } = await openConsole([], { signedIn: false });
    async function signIn(token, answer) {
      await page.getByLabel("Gateway token").fill(token);
      await button("Sign in").click();
      await page.getByText(answer).waitFor();
    }
    await signIn("wrong", "not this gateway's token");
    await signIn(`blind-${TOKEN}`, "This token may not read");
    await button("Sign out").click();
    await signIn(` Bearer ${TOKEN} `, "No sessions yet");
  });

  test("search finds a word late in a prompt and words apart, and a session that is missing says so", async () => {
    const { page } = await openConsole([], {
      async before({ run }) {
        await run({ prompt: `Check the invoice. ${"More words. ".repeat(50)} It came from Zanzibar.` });
        await run({ prompt: "Check the weather." });
      },
      hash: "session=gamma",
    });
    const titles = () => page.locator(".session-title").allTextContents();
    await page.getByText("There is no such session.").waitFor();
    for (const [search, title] of [
      ["zanzibar", "invoice"],
      ["weather CHECK", "weather"],
    ]) {
      await page.getByRole("searchbox").fill(search);
      await soon(titles).toEqual([expect.stringContaining(title)]);
    }
    await page.getByRole("searchbox").fill("nothing");
    await page.getByText("No session matches").waitFor();
  });

  test("a run that is blocked says why, and its model is not called ready", async () => {
    const { page, log, say, link, status, button } = await openConsole(() => faults.auth());
    await say("Go");
    await status("Blocked");
    expect(await log.locator(".outcome p").textContent()).toContain("Incorrect API key");
    await link("Keys and models").click();
    await page.getByText("No key is ready").waitFor();
    await button("Reset all").click();
    await page.getByRole("region", { name: "Models" }).getByText("Ready", { exact: true }).waitFor();
  });

  test("one page has every wait: changed arguments, a reason, a diff, a signal and a result", async () => {
    const { page, call, file, link } = await openConsole(byPrompt, { before: pauseMany, hash: "view=waiting" });
    const card = (name) => page.getByRole("region", { name, exact: true });
    const press = (name, label) => card(name).getByRole("button", { name: label, exact: true }).click();
    await link("Waiting for you 4").waitFor();

    const diff = card("Edit").locator(".diff");
    expect([await diff.locator("del").textContent(), await diff.locator("ins").textContent()]).toEqual(["two", "2"]);
    await card("Edit").getByLabel("Reason").fill("Keep the words.");
    await press("Edit", "Deny");
    expect([await answerOf(call, "Edit"), file("notes.txt")]).toEqual([
      expect.stringContaining("Keep the words."),
      "one\ntwo\n",
    ]);

    await press("Pay", "Change");
    for (const [args, complaint] of [
      ["{ amount", /must be JSON/],
      ['{"amount": "lots"}', /amount/],
    ]) {
      await card("Pay").getByLabel("Arguments to run it with").fill(args);
      await press("Pay", "Approve");
      await card("Pay").getByRole("alert").getByText(complaint).waitFor();
    }
    await card("Pay").getByLabel("Arguments to run it with").fill('{"amount": 25}');
    await press("Pay", "Approve");
    expect(await answerOf(call, "Pay")).toContain("Paid 25.");

    await card("Refund").getByLabel("Payload").fill('{"ok": true}');
    await press("Refund", "Send signal");
    expect(await answerOf(call, "Refund")).toBe('The bank said {"ok":true}.');
    await card("Locate").getByRole("textbox").fill("In Oslo.");
    await press("Locate", "Give result");
    expect(await answerOf(call, "Locate")).toBe("In Oslo.");
    await page.getByText("Nothing waits").waitFor();

    await link(/^Refund/).click();
    await link("Timeline").click();
    await soon(() => page.locator(".row-name strong").allTextContents()).toEqual([
      "Prompt",
      "Step 1",
      "refund",
      "Tool step",
      "Signal",
      "Paused",
      "Resumed",
      "refund",
      "Step 2",
      "Completed",
    ]);
  });

  test("a caller sees only what its token may, with no dead buttons", async () => {
    const { page, link, url } = await openConsole(byPrompt, { before: pauseMany, hash: "view=waiting", ...AS_ANN });
    const offered = () => page.getByRole("main").getByRole("button").allTextContents();
    async function become(name, hash) {
      await page.goto(`${url}/#token=${encodeURIComponent(`${name}-${TOKEN}`)}&${hash}`);
      await page.locator(".sidebar-foot").getByText(name).waitFor();
    }
    await soon(offered).toEqual(["Give result"]);
    expect([await link("Keys and models").count(), await link("Edit").count()]).toEqual([0, 0]);
    await link("New session").click();
    expect(await page.getByLabel("Agent").locator("option").allTextContents()).toEqual(["desk"]);

    await become("boss", "session=Pay");
    await soon(offered).toEqual(["", "Change", "Deny", "Approve"]);
    expect([await link("New session").count(), await page.getByLabel("Message", { exact: true }).count()]).toEqual([
      0, 0,
    ]);
    await link("Timeline").click();
    await page
      .locator(".chip")
      .getByText(/^key \w{6,}$/)
      .waitFor();

    await become("guest", "view=runs");
    await page.getByText("No run matches").waitFor();
    await link("Spending").click();
    await page.getByText("Nothing was spent").waitFor();
  });

  test("runs are filtered, resumed together, exported and deleted", async () => {
    const { page, button, stage, call } = await openConsole(byPrompt, {
      async before({ run }) {
        for (const sessionId of ["a", "b"]) await run({ sessionId, prompt: "Stop", agent: "clerk", tenant: "initech" });
        await run({ sessionId: "c", prompt: "Stop", tenant: "initech" });
        await run({ sessionId: "d", prompt: "Fine", agent: "clerk", tenant: "initech" });
      },
      hash: "view=runs",
    });
    const states = () => page.locator(".run .badge").allTextContents();
    async function filter(name, value) {
      await page.getByLabel(name, { exact: true }).fill(value);
      await page.keyboard.press("Enter");
    }
    await filter("Tenant", "initech");
    await soon(states).toEqual(["Completed", "Blocked", "Blocked", "Blocked"]);
    await page.getByLabel("Status").selectOption("blocked");
    await filter("Agent", "clerk");
    await filter("Reason", "budget");
    await soon(states).toEqual([]);
    await filter("Reason", (await call("runs?status=blocked")).runs[0].reason);
    await page.reload();
    await soon(states).toEqual(["Blocked", "Blocked"]);

    await button("Resume 2 blocked…").click();
    await button("Resume").click();
    await page.getByText("2 of 2 resumed runs blocked again.").waitFor();

    stage.script = () => "Mended.";
    await button("Resume 2 blocked…").click();
    await button("Resume").click();
    await page.getByText("Resumed 2 runs.").waitFor();
    expect([await answerOf(call, "a"), await answerOf(call, "b")]).toEqual(["Mended.", "Mended."]);

    await filter("Agent", "");
    await soon(states).toEqual(["Blocked"]);
    page.removeAllListeners("request");
    const [download] = await Promise.all([page.waitForEvent("download"), button("Export session").click()]);
    expect(JSON.parse(readFileSync(await download.path(), "utf8")).header.id).toBe("c");
    await button("Delete session").click();
    await button("Delete").click();
    await page.getByText("c (no journal)").waitFor();
    await expect(call("sessions/c")).rejects.toThrow(/no such session/);
  });

  test("a run that a later one followed is not offered for resuming, and a withdrawn one leads to its session", async () => {
    const { page, log, button } = await openConsole(() => faults.badRequest(), {
      async before({ run, call }) {
        for (const prompt of ["Stop", "Stop"]) await run({ sessionId: "a", prompt, tenant: "wayne" });
        const { runId } = await call("runs", { sessionId: "a", prompt: "Later", tenant: "wayne", delayMs: 600_000 });
        await call(`runs/${runId}/withdraw`, {});
      },
      hash: "view=runs&tenant=wayne",
    });
    await button("Resume 1 blocked…").waitFor();
    expect(await page.locator(".run-status").allTextContents()).toEqual([
      expect.stringMatching(/^Aborted.*never began$/),
      expect.not.stringContaining("later run"),
      expect.stringMatching(/^Blocked.*a later run followed$/),
    ]);
    await page.locator(".run a").first().click();
    await log.waitFor();
  });

  test("spending is plotted by day, model and tenant, with what is left of a budget and a gate's queue", async () => {
    const { page, call } = await openConsole(() => ({ text: "Done.", usage: { input: 150_000, output: 0 } }), {
      async before({ run, call }) {
        await run({ prompt: "Spend", tenant: "hooli" });
        await run({ prompt: "First", model: "paced/model" });
        await call("runs", { prompt: "Second", model: "paced/model" });
      },
      hash: "view=spending",
    });
    const region = (name) => page.getByRole("region", { name });
    await soon(() => region("By tenant").getByRole("listitem").first().textContent()).toBe("hooli$0.60");
    const { costUsd, budgets } = await call("usage");
    const cost = dollars(costUsd);
    expect(await region("By model").getByRole("listitem").first().textContent()).toBe(`scripted/model${cost}`);
    expect(await region("By day").getByRole("slider").getAttribute("aria-valuetext")).toMatch(
      /^\d{4}-.*scripted\/model \$0\.6/,
    );
    expect(await region("By day").locator(".plot-tick").nth(1).textContent()).toMatch(/^\$0\.[25]0$/);
    expect(await region("Budgets").textContent()).toContain(
      `${short(budgets[0].left.tokens)} tokens left of 10M tokens`,
    );
    await soon(() => region("Rate limits").textContent()).toMatch(/paced\/model.*1 waiting.*1 request a minute/);
    await page.getByLabel("Measure").selectOption("Tokens");
    await region("By model").getByText("paced/model").waitFor();
    expect(await region("By tenant").textContent()).toContain("hooli150k");
  });

  test("the keyboard alone starts a run, approves a call and reads the timeline", async () => {
    const { page, status, file, box, tabTo } = await openConsole([exec("echo ok > keys.txt"), "Done."]);
    const { keyboard } = page;
    const press = (name, key) => tabTo(name, key).then(() => keyboard.press("Enter"));
    await box.waitFor();
    await press("New session");
    await page.locator("textarea:focus").waitFor();
    await keyboard.type("Write it");
    await keyboard.press("Enter");
    await status("Needs approval");
    await page.locator("textarea:focus").waitFor();
    await press("Approve", "Shift+Tab");
    await page.getByRole("status").getByText("Completed. Done.").waitFor({ state: "attached" });
    expect(file("keys.txt")).toBe("ok\n");

    await press("Timeline", "Shift+Tab");
    await page.getByRole("slider").waitFor();
    await press("Context at each step");
    await page.locator("summary:focus").getByText("Step 2").waitFor();
    await keyboard.press("ArrowUp");
    await keyboard.press("Enter");
    expect(await page.locator(".row[open] .arguments dd").textContent()).toBe("echo ok > keys.txt");
  });

  test("the keyboard alone sends a signal, resumes a run and reads the spending", async () => {
    const { page, call, stage, tabTo, link, button } = await openConsole(byPrompt, {
      async before({ run }) {
        for (const prompt of ["Refund", "Stop"]) await run({ sessionId: prompt, prompt, agent: "desk" });
      },
    });
    const { keyboard } = page;
    const press = (name, key) => tabTo(name, key).then(() => keyboard.press("Enter"));
    await link("Waiting for you 1").waitFor();
    await press("Waiting for you");
    await button("Send signal").waitFor();
    await tabTo("Payload");
    await keyboard.type("7");
    await press("Send signal");
    expect(await answerOf(call, "Refund")).toBe("The bank said 7.");

    stage.script = () => "Mended.";
    await press("Runs", "Shift+Tab");
    await page.getByLabel("Choose Stop").waitFor();
    await tabTo("Choose Stop");
    await keyboard.press("Space");
    await press("Resume 1 chosen", "Shift+Tab");
    await page.locator("dialog input:focus").waitFor();
    await keyboard.press("Enter");
    expect(await answerOf(call, "Stop")).toBe("Mended.");

    await page.getByRole("dialog").waitFor({ state: "detached" });
    await press("Spending", "Shift+Tab");
    const days = page.getByRole("slider");
    const today = await days.getAttribute("aria-valuetext");
    await tabTo("Spending on each day");
    await keyboard.press("Home");
    await soon(() => days.getAttribute("aria-valuetext")).not.toBe(today);
  });

  test("on a phone in the dark every page fits the width and can be read, with a way back to the list", async () => {
    const { page, say, link, status, button } = await openConsole(byPrompt, {
      device: { ...PHONE, colorScheme: "dark" },
      before: (gateway) => pauseMany(gateway).then(() => gateway.run({ prompt: "Stop", tenant: "t".repeat(100) })),
    });
    const faultsOfLooks = () =>
      page.evaluate(() => {
        const isDim = (element) =>
          Math.max(
            ...getComputedStyle(element)
              .color.match(/[\d.]+/g)
              .slice(0, 3),
          ) < 150;
        const texts = [
          ...document.querySelectorAll("main :is(h1, h2, p, a, label, input, select, textarea, dd, code)"),
        ];
        const boxes = [...document.querySelectorAll("html, main, .log, .sheet, .card, dialog")];
        const bad = [...boxes.filter((box) => box.scrollWidth > box.clientWidth + 1), ...texts.filter(isDim)];
        return [getComputedStyle(document.body).backgroundColor, ...bad.map((each) => each.outerHTML.slice(0, 80))];
      });
    async function check(ready) {
      await ready.first().waitFor();
      expect(await faultsOfLooks()).toEqual(["rgb(13, 17, 23)"]);
    }
    async function visit(name, ready) {
      await link("All sessions").tap();
      await link(name).tap();
      await check(ready);
    }
    await link("New session").tap();
    await say(LONG);
    await status("Needs approval");
    await check(button("Approve"));
    await link("Timeline").tap();
    await check(page.getByRole("slider"));
    await visit(/^Waiting for you/, page.locator(".diff"));
    await visit("Spending", page.getByRole("slider"));
    await visit("Keys and models", page.getByText("Primary"));
    await visit("Runs", page.locator(".run"));
    await page.getByRole("button", { name: /^Resume/ }).tap();
    await check(page.getByRole("dialog"));
  });
});
