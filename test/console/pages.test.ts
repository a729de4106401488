import { expect, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { exec } from "../cli/harness.ts";
import { inChromium, openConsole, PHONE, TOKEN } from "./harness.ts";
import { writeLongSession } from "./long-session.ts";

const KEYS = ["sk-console-dead-0123456789", "sk-console-live-0123456789"];
const focused = (page) =>
  page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent.trim());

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

  test("a wrong token is refused, and a pasted one is forgiven its wrapping", async () => {
    const { page, button } = await openConsole([], { signedIn: false });
    await page.getByLabel("Gateway token").fill("wrong");
    await button("Sign in").click();
    await page.getByText("not this gateway's token").waitFor();
    await page.getByLabel("Gateway token").fill(` Bearer ${TOKEN} `);
    await button("Sign in").click();
    await page.getByText("No sessions yet").waitFor();
  });

  test("sessions show their cost and can be searched, and one that is missing says so", async () => {
    const { page } = await openConsole([], {
      before: ({ env }) => ["alpha", "beta"].map((id, i) => writeLongSession(env.KEELSON_STATE_DIR, id, 100 * (i + 1))),
      hash: "session=gamma",
    });
    const sessions = page.getByRole("navigation", { name: "Sessions" }).getByRole("link");
    await page.getByText("There is no such session.").waitFor();
    await page.getByRole("searchbox").fill("BET");
    await expect
      .poll(() => sessions.allTextContents(), { timeout: 30_000 })
      .toEqual([expect.stringContaining("Completed$0.40")]);
    await page.getByRole("searchbox").fill("nothing");
    await page.getByText("No session matches").waitFor();
  });

  test("the timeline gives each failure its words and decision, and a benched key can be reset", async () => {
    const usage = { input: 25_000, cacheRead: 75_000, output: 0 };
    const script = [
      faults.http(401, { error: { message: "This key was revoked" } }),
      faults.rateLimit({ retryAfterMs: 1000 }),
      { text: "Done.", usage },
    ];
    const { page, say, link, status } = await openConsole(script, {
      keys: KEYS,
      cost: { input: 4, output: 0, cacheRead: 2 },
    });
    await say("Go");
    await link("Timeline").click();
    await page.locator(".row").getByText("Completed").waitFor();
    await status("Completed");
    expect(await page.locator(".row-name strong").allTextContents()).toEqual([
      "Prompt",
      "Auth",
      "Rate limit",
      "Wait",
      "Step 1",
      "Completed",
    ]);
    expect(await page.locator(".row-why").first().textContent()).toBe(
      "401: This key was revoked Bench this key; take the next key",
    );
    const [dead, live] = await page.locator(".chip").allTextContents();
    expect(dead).not.toBe(live);
    expect(await page.getByRole("slider").getAttribute("aria-valuetext")).toBe(
      "Step 1: 100,000 of 200,000 tokens (50%) · 75% cached · $0.25 so far",
    );

    await link("Keys and models").click();
    const key = page.getByRole("listitem").filter({ hasText: dead.replace("key ", "") });
    expect(await key.textContent()).toMatch(/Cooling down.*Auth, 1 failure\..*min.* left/);
    expect(await page.content()).not.toMatch(/sk-console/);
    await key.getByRole("button").click();
    await key.getByText("Ready").waitFor();
  });

  test("a run that is blocked says why, and its model is not called ready", async () => {
    const { page, log, say, link, status, button } = await openConsole([faults.auth()]);
    await say("Go");
    await status("Blocked");
    expect(await log.locator(".outcome p").textContent()).toContain("Incorrect API key");
    await link("Keys and models").click();
    await page.getByText("No key is ready").waitFor();
    await button("Reset all").click();
    await page.getByRole("region", { name: "Models" }).getByText("Ready", { exact: true }).waitFor();
  });

  test("the keyboard alone starts a run, approves a call and reads the timeline", async () => {
    const { page, status, file, box } = await openConsole([exec("echo ok > keys.txt"), "Done."]);
    const { keyboard } = page;
    async function press(name, key = "Tab") {
      for (let tabs = 0; tabs < 25 && (await focused(page)) !== name; tabs++) await keyboard.press(key);
      expect(await focused(page)).toBe(name);
      await keyboard.press("Enter");
    }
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

  test("on a phone every page fits the width, and there is a way back to the list", async () => {
    const long = "x".repeat(300);
    const { page, say, link, status } = await openConsole(
      [faults.overloaded(), { ...exec(`echo ${long}`), text: long }],
      { device: PHONE },
    );
    const overflowing = () =>
      page.$$eval("html, main, .log, .sheet", (all) =>
        all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className),
      );
    await link("New session").tap();
    await say(long);
    await status("Needs approval");
    expect(await overflowing()).toEqual([]);
    await link("Timeline").tap();
    await page.getByRole("slider").waitFor();
    expect(await overflowing()).toEqual([]);
    await link("All sessions").tap();
    await link("Keys and models").tap();
    await page.getByText("Primary").waitFor();
    expect(await overflowing()).toEqual([]);
  });

  test("a session of 5,000 steps keeps a small page, and all of it can be reached", async () => {
    const { page, log, link, button } = await openConsole([], {
      before: ({ env }) => writeLongSession(env.KEELSON_STATE_DIR, "long", 5000),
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
    expect(await page.locator(".time-spent .row-time").allTextContents()).toEqual([
      "8 min 20 s",
      "1 min 40 s",
      "250 ms",
      "2.5 s",
      "none",
    ]);
    for (const step of [1000, 2000]) {
      await button("Next failure").click();
      await page.locator("summary:focus").getByText(`Busy before step ${step}`).waitFor();
    }
    expect(await elements()).toBeLessThan(2000);
  });
});
