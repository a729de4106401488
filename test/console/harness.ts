// The built gateway, a scripted provider, and a page of real Chromium that is watched for what must never happen.
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { findChromium, launchChromium, NO_CHROMIUM } from "../../scripts/chromium.mjs";
import { setUp, until } from "../cli/harness.ts";

export const TOKEN = "console+test/token-0123456789";
export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

let browser;

/** A suite that needs the browser. */
export function inChromium(name, suite) {
  if (!findChromium() && process.env.KEELSON_REQUIRE_CHROMIUM !== "1") {
    process.stderr.write(`Skipped the browser tests of ${name}. ${NO_CHROMIUM}\n`);
    return describe.skip(name, suite);
  }
  return describe(name, { timeout: 120_000 }, () => {
    beforeAll(async () => {
      browser = await launchChromium();
    });
    afterAll(() => browser?.close());
    suite();
  });
}

/** Every test ends by checking that the page broke no policy, threw nothing and asked no other origin. */
export async function openConsole(
  script,
  { device = {}, before = undefined, hash = "", signedIn = true, ...options } = {},
) {
  const home = await setUp(script, options);
  await before?.(home);
  async function serve(port) {
    const server = home.start(["serve", "--port", port], { env: { KEELSON_TOKEN: TOKEN } });
    await until(() => server.stdout.includes("\n") || server.child.exitCode !== null);
    expect(server.stdout, server.stderr).toMatch(/^listening on /);
    return { ...server, url: /http:\S+/.exec(server.stdout)[0] };
  }
  const server = await serve("0");
  const { url } = server;

  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...device });
  const page = await context.newPage();
  const faults = [];
  await page.exposeFunction("reportFault", (fault) => faults.push(fault));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) =>
      reportFault(`${event.violatedDirective} ${event.blockedURI}`),
    ),
  );
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`dialog ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(`${url}/`) || faults.push(`request ${request.url()}`));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}/#${signedIn ? `token=${encodeURIComponent(TOKEN)}&` : ""}${hash}`);

  const button = (name) => page.getByRole("button", { name, exact: true });
  const box = page.getByRole("textbox", { name: "Message" });
  return {
    ...home,
    url,
    page,
    faults,
    button,
    box,
    server,
    serveAgain: () => serve(new URL(url).port),
    log: page.getByRole("region", { name: "Conversation" }),
    link: (name) => page.getByRole("link", { name, exact: true }),
    status: (words) => page.locator(".page-facts").getByText(words, { exact: true }).waitFor(),
    async say(text, way = "Send") {
      await box.fill(text);
      await button(way).click();
    },
  };
}

/** A turn that the provider holds back until `open()`. */
export function gate(turn) {
  let open;
  const held = new Promise((resolve) => {
    open = () => resolve(turn);
  });
  return { held, open };
}

export const inTurn =
  (...turns) =>
  ({ index }) =>
    turns[index];
