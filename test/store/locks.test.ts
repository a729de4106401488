import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { claimLocks } from "../../src/store/file/claims.ts";
import { hold, systemLocks } from "../../src/store/file/lock.ts";

test.runIf(process.platform === "linux").each([
  ["the kernel's lock keeps out a claim", systemLocks, claimLocks],
  ["a claim keeps out the kernel's lock", claimLocks, systemLocks],
])("%s", async (_, first, second) => {
  const folder = mkdtempSync(join(tmpdir(), "keelson-locks-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "s.jsonl");
  const held = await hold(path, {}, first());
  expect(second().isLocked(path)).toBe(true);

  let waited = false;
  const onBusy = () => {
    waited = true;
    held.release();
  };
  (await hold(path, { onBusy }, second())).release();
  expect(waited).toBe(true);
  expect(first().isLocked(path)).toBe(false);
});
