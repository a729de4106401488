import { appendFileSync, mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileStore } from "../../src/store/file/index.ts";
import { seededRandom } from "../../src/testing/virtual-clock.ts";
import { closing, folder, started } from "./samples.ts";

test("a large folder lists in order, whatever its file times, and follows what other processes do to it", async () => {
  const dir = folder();
  mkdirSync(join(dir, "sessions"));
  const random = seededRandom(1);
  const pathOf = (id) => join(dir, "sessions", `${id}.jsonl`);
  const dates = new Map();
  function touch(id, at) {
    if (!dates.has(id))
      writeFileSync(pathOf(id), `${JSON.stringify({ type: "session", format: 1, id, cwd: "/", createdAt: 1 })}\n`);
    appendFileSync(pathOf(id), `${JSON.stringify({ ...started("A job"), at })}\n`);
    dates.set(id, at);
  }
  for (let n = 0; n < 2_500; n++) {
    touch(`s${n}`, 1e12 + Math.floor(random() * 500) * 60_000);
    // The rest look as they do after a copy.
    if (n % 2) utimesSync(pathOf(`s${n}`), new Date(), new Date(dates.get(`s${n}`)));
  }
  const store = closing(fileStore(dir));
  async function check(options) {
    const { search = "", offset = 0, limit = Infinity } = options;
    const all = [...dates].sort(([a, x], [b, y]) => y - x || (a < b ? -1 : 1)).map(([id]) => id);
    const expected = all.filter((id) => id.includes(search)).slice(offset, offset + limit);
    expect((await store.list(options)).map(({ id }) => id)).toEqual(expected);
  }

  await check({ limit: 50 });
  for (let round = 0; round < 5; round++) {
    touch(`s${round * 7}`, Date.now() - 1_000 + round);
    touch(`new${round}`, 1e12 + round);
    rmSync(pathOf(`s${2_000 + round}`));
    dates.delete(`s${2_000 + round}`);
    await check({ limit: 20, offset: round === 4 ? 1_200 : 0 });
  }
  await Promise.all([check({ search: "s19", limit: 30 }), check({})]);
});
