// A page of real Chromium on the gateway, watched for what must never happen.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, vi } from "vitest";
import { findChromium, launchChromium, NO_CHROMIUM } from "../../scripts/chromium.mjs";
import { startGateway, tokenOf } from "./gateway.ts";

export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };
const PATIENCE = { timeout: 60_000 };

let browser;
let gateway;

/** A suite whose tests share one browser and one gateway. */
export function inChromium(name, suite) {
  if (!findChromium() && process.env.KEELSON_REQUIRE_CHROMIUM !== "1") {
    process.stderr.write(`Skipped the browser tests of ${name}. ${NO_CHROMIUM}\n`);
    return describe.skip(name, suite);
  }
  return describe(name, { timeout: 120_000 }, () => {
    beforeAll(async () => {
      [browser, gateway] = await Promise.all([launchChromium(), startGateway()]);
    }, 120_000);
    afterAll(() => Promise.all([browser?.close(), gateway?.close()]), 120_000);
    suite();
  });
}

export const soon = (read) => expect.poll(read, PATIENCE);
export const callTo = (name, args = {}) => ({ calls: [{ name, args }] });

/** Every test ends by checking that the page broke no policy, threw nothing and asked no other origin. */
export async function openConsole(
  script,
  { device = {}, before = undefined, hash = "", as = undefined, signedIn = true } = {},
) {
  const { url, cwd, stage } = gateway;
  Object.assign(stage, { script, requests: [], pace: 1 });
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...device });
  const faults = [];
  onTestFinished(async () => {
    await context.close();
    // A session is held for a moment after its run has ended.
    await vi.waitFor(gateway.clear, PATIENCE);
    expect(faults).toEqual([]);
  }, 120_000);
  await before?.(gateway);

  const page = await context.newPage();
  await page.exposeFunction("reportFault", (fault) => faults.push(fault));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) =>
      reportFault(`${event.violatedDirective} ${event.blockedURI}`),
    ),
  );
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`dialog ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(`${url}/`) || faults.push(`request ${request.url()}`));
  page.on("response", (response) => response.status() === 403 && faults.push(`forbidden ${response.url()}`));
  await page.goto(`${url}/#${signedIn ? `token=${encodeURIComponent(tokenOf(as))}&` : ""}${hash}`);

  const button = (name) => page.getByRole("button", { name, exact: true });
  const box = page.getByRole("textbox", { name: "Message" });
  const focused = () =>
    page.evaluate(() => {
      const { ariaLabel, labels, textContent } = document.activeElement;
      return ariaLabel ?? (labels?.[0]?.firstChild.textContent ?? textContent).trim();
    });
  return {
    ...gateway,
    page,
    faults,
    button,
    box,
    requests: stage.requests,
    log: page.getByRole("region", { name: "Conversation" }),
    link: (name) => page.getByRole("link", { name, exact: typeof name === "string" }),
    status: (words) => page.locator(".page-facts").getByText(words, { exact: true }).waitFor(),
    file: (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : undefined),
    async say(text, way = "Send") {
      // The box of the page before may still be there.
      await button(way).waitFor();
      await box.fill(text);
      await button(way).click();
    },
    /** Moves the focus by the keyboard alone, to the control whose name begins so. */
    async tabTo(name, key = "Tab") {
      for (let tabs = 0; tabs < 40 && !(await isOn(name)); tabs++) await page.keyboard.press(key);
      expect(await isOn(name)).toBe(true);
    },
    /** Holds back the page's requests for `pattern`, so that it stays out of date until the result is called. */
    async freeze(pattern) {
      const { held, open } = gate();
      await page.route(pattern, (route) => held.then(() => route.continue()).catch(() => {}));
      return open;
    },
  };

  async function isOn(name) {
    const isControl = await page.evaluate(() =>
      document.activeElement.matches("a, button, input, select, textarea, summary"),
    );
    return isControl && (await focused()).startsWith(name);
  }
}

/** A turn that the provider holds back until `open()`. */
export function gate(turn) {
  let open;
  const held = new Promise((resolve) => {
    open = () => resolve(turn);
  });
  return { held, open };
}
