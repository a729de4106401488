import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { syncData } from "../../src/store/file/disk.ts";

const NOT_OPEN = 1_000_000;

test("each of many flushes at once has its own outcome, and those that fail hold up none", async () => {
  const folder = mkdtempSync(join(tmpdir(), "keelson-flush-"));
  const fd = openSync(join(folder, "journal"), "w");
  onTestFinished(() => {
    closeSync(fd);
    rmSync(folder, { recursive: true });
  });
  const fds = Array.from({ length: 200 }, (_, at) => (at < 8 || at % 7 === 0 ? NOT_OPEN : fd));
  const outcomes = await Promise.all(
    fds.map((each) =>
      syncData(each).then(
        () => "flushed",
        ({ code }) => code,
      ),
    ),
  );
  expect(outcomes).toEqual(fds.map((each) => (each === fd ? "flushed" : "EBADF")));
  await expect(syncData(fd)).resolves.toBeUndefined();
});
