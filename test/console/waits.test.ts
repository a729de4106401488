import { expect, test } from "vitest";
import { callTo, inChromium, openConsole, PHONE, soon } from "./harness.ts";

const pay = (amount) => ({ name: "pay", args: { amount } });
const CALLS = {
  One: { calls: [pay(1)] },
  Two: { calls: [pay(5), pay(900)] },
  Refund: callTo("refund"),
};
const byPrompt = ({ messages }) => CALLS[messages.at(-1).text] ?? "Noted.";
const AS_ANN = { as: "ann" };

/** Pauses a run in each session, with its prompt. */
const pausing =
  (prompts) =>
  async ({ run }) => {
    for (const [sessionId, prompt] of Object.entries(prompts)) await run({ sessionId, prompt }, AS_ANN);
  };

inChromium("the console's waits", () => {
  test("a click that was aimed at one call does not approve another that slides under it", async () => {
    const { page, button, call } = await openConsole(byPrompt, {
      before: pausing({ a: "One", b: "One" }),
      hash: "view=waiting",
    });
    await button("Approve").first().click({ trial: true });
    const { x, y } = await button("Approve").first().boundingBox();
    const decisions = [];
    page.on("request", (request) => request.url().endsWith("/approvals") && decisions.push(request.url()));
    // The click is made in the page, so that a busy machine cannot make it late.
    await page.evaluate(
      ([x, y]) => {
        const observer = new MutationObserver(() => {
          if (document.querySelectorAll(".approval").length !== 1) return;
          observer.disconnect();
          const target = document.elementFromPoint(x, y);
          target.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
          document.body.dataset.clicked = target.textContent;
        });
        observer.observe(document.body, { childList: true, subtree: true });
      },
      [x + 10, y + 10],
    );
    await call(`runs/${(await call("sessions/a")).currentRunId}/approvals`, { approved: false });
    await soon(() => page.locator("body").getAttribute("data-clicked")).toBe("Approve");
    expect([(await call("sessions/b")).status, decisions]).toEqual(["paused", []]);

    await button("Approve").click();
    await page.getByText("Nothing waits").waitFor();
  });

  test("a run keeps its place when one of its calls is denied, and that call says so", async () => {
    const { page, button, link, call } = await openConsole(byPrompt, {
      before: pausing({ a: "Two", b: "One" }),
      hash: "view=waiting",
    });
    const amounts = () => page.locator(".approval dd").allTextContents();
    await soon(amounts).toEqual(["5", "900", "1"]);
    await button("Deny").nth(1).click();
    await soon(async () => (await call("sessions?status=paused")).sessions[0].id).toBe("a");
    await soon(async () => (await amounts()).toSorted()).toEqual(["1", "5"]);
    expect(await amounts()).toEqual(["5", "1"]);
    await page.reload();
    await soon(amounts).toEqual(["5", "1"]);

    await link("Two").click();
    await page.locator(".call").first().waitFor();
    expect(await page.locator(".call .badge").allTextContents()).toEqual(["Needs approval", "Denied"]);
  });

  test.each([
    ["Deny", "Denied", /denied/i],
    ["Approve", "Done", /^Paid 1\.$/],
  ])("a call that waited through a question shows what came of %s", async (verdict, label, result) => {
    const { page, log, button, say, status } = await openConsole(byPrompt, {
      before: pausing({ a: "One" }),
      hash: "session=a",
    });
    await say("Any news?", "Ask now");
    await log.getByText("Noted.").waitFor();
    await status("Needs approval");
    await button(verdict).click();
    await status("Completed");
    expect(await page.locator(".call .badge").textContent()).toBe(label);
    expect(await page.locator(".call samp").textContent()).toMatch(result);
  });

  test("a timeline counts a pause that has not ended", async () => {
    const { page } = await openConsole(byPrompt, { before: pausing({ a: "One" }) });
    await page.clock.setFixedTime(Date.now() + 3 * 3_600_000);
    await page.evaluate(() => location.assign("#session=a&view=timeline"));
    await page.getByText("Where the time went").waitFor();
    expect(await page.locator(".time-away").allTextContents()).toEqual([
      expect.stringMatching(/^Not counted: 3 h.* paused so far\.$/),
    ]);
  });

  test("the row of a resume says what was changed, and that of a stop gives its message once", async () => {
    const { page } = await openConsole([callTo("nothing")], {
      async before({ run, call }) {
        const { runId } = await run({ sessionId: "a", prompt: "Go", limits: { maxSteps: 1 } });
        await call(`runs/${runId}/resume`, { model: "unpriced/model", limits: { maxSteps: 9 } });
        await call(`runs/${runId}?waitMs=60000`);
      },
      hash: "session=a&view=timeline",
    });
    for (const title of ["Blocked", "Resumed"]) await page.locator(".row-name strong").getByText(title).click();
    await soon(() => page.locator(".facts").count()).toBe(2);
    const names = await page.locator(".facts dt").allTextContents();
    expect(names).toEqual(["Started", "Started", "New model", "New limits"]);
    expect(await page.locator(".facts").last().textContent()).toMatch(/unpriced\/model.*maxSteps 9/);
  });

  test("an admin sees whose session it is before deciding, even on a phone", async () => {
    const id = "0f8fad5b-d9cb-469f-a165-70867728950e";
    const { page, status } = await openConsole(byPrompt, {
      before: pausing({ [id]: "One" }),
      hash: `session=${id}`,
      device: PHONE,
    });
    await status("Needs approval");
    const facts = page.locator(".page-facts");
    expect(await facts.textContent()).toContain("tenant acme");
    expect(await facts.evaluate((line) => line.scrollWidth - line.clientWidth)).toBe(0);
  });

  test("the sidebar shows a whole age beside a long status", async () => {
    const { page } = await openConsole(byPrompt, {
      before: ({ run }) => run({ sessionId: "a", prompt: "One", model: "unpriced/model" }),
    });
    await page.clock.setFixedTime(Date.now() + 59 * 60_000);
    const age = page.locator(".session-facts").getByText("59 min ago");
    const hidden = (text) => [text, text.parentElement].map((box) => box.scrollWidth - box.clientWidth);
    expect(await age.evaluate(hidden)).toEqual([0, 0]);
  });

  test("a token is told what is kept from it: a signal, and the budgets that tenants share", async () => {
    const { page, link } = await openConsole(byPrompt, {
      before: pausing({ a: "Refund" }),
      hash: "view=waiting",
      ...AS_ANN,
    });
    expect(await page.locator(".other-wait").textContent()).toContain("Your token may not send it.");
    await link("Spending").click();
    expect(await page.getByRole("region", { name: "Budgets" }).textContent()).toContain("only to an admin");
  });

  test("a session whose first run has not begun offers no export", async () => {
    const { button } = await openConsole([], {
      before: ({ call }) => call("runs", { sessionId: "a", prompt: "Later", delayMs: 86_400_000 }),
      hash: "session=a",
    });
    await button("Withdraw").waitFor();
    expect(await button("Export session").count()).toBe(0);
  });
});
