// Remakes docs/console.png from the run of "keelson demo --serve". Build first.
import { spawn } from "node:child_process";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { launchChromium } from "./chromium.mjs";
import { root } from "./prepare.mjs";

const WIDTH = 1360;
const file = process.argv[2] ?? join(root, "docs/console.png");
const cli = resolve(root, process.env.KEELSON_CLI ?? "dist/cli.js");

async function linkFrom(output) {
  for await (const line of createInterface(output)) {
    const link = /http:\S+#token=[\w%&=-]+/.exec(line);
    if (link) return link[0];
  }
  throw new Error('"keelson demo --serve" ended without a link to the console.');
}

const browser = await launchChromium();
const demo = spawn(process.execPath, [cli, "demo", "--serve"], { stdio: ["ignore", "ignore", "pipe"] });
try {
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 800 }, locale: "en-GB", timezoneId: "UTC" });
  await page.goto(await linkFrom(demo.stderr));
  await page.getByRole("button", { name: "Next failure" }).waitFor();
  const height = await page.locator(".sheet").evaluate((sheet) => sheet.offsetTop + sheet.scrollHeight);
  await page.setViewportSize({ width: WIDTH, height });
  await page.screenshot({ path: file });
  console.log(`Wrote ${file}`);
} finally {
  demo.kill("SIGINT");
  await browser.close();
}
