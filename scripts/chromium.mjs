// Finds and starts a Chromium that talks to nobody but the page under test.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { aptInstall, runInstaller } from "./apt.mjs";
import { root } from "./prepare.mjs";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome.exe"];
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export const NO_CHROMIUM = "No Chromium was found. Put one on PATH, or name it in KEELSON_CHROMIUM.";

export function findChromium({ KEELSON_CHROMIUM, PATH = "" } = process.env) {
  if (KEELSON_CHROMIUM) return KEELSON_CHROMIUM;
  const onPath = NAMES.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  return [...onPath, chromium.executablePath()].find(existsSync);
}

/** The system's package where that can be installed, or else Playwright's build, in the user's cache. */
export function ensureChromium() {
  if (findChromium()) return;
  console.error("Installing Chromium for the console's tests…");
  aptInstall("chromium", "fonts-dejavu-core");
  const playwright = join(root, "node_modules/playwright-core/cli.js");
  if (!findChromium()) runInstaller(process.execPath, playwright, "install", "--no-shell", "chromium");
}

export function launchChromium() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error(NO_CHROMIUM);
  return chromium.launch({ executablePath, args: QUIET });
}
