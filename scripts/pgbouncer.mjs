// A real PgBouncer on loopback with its stock settings, in front of a server from postgres.mjs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { findPgBouncer, freePort, serverUser, sql } from "./postgres.mjs";

/** Gives the URL of the same database through the pooler. */
export async function startPgBouncer(databaseUrl) {
  const program = findPgBouncer();
  if (!program) throw new Error("PgBouncer was not found. Run `node scripts/postgres.mjs install`.");
  const url = new URL(databaseUrl);
  const port = await freePort();
  const home = fs.mkdtempSync(join(tmpdir(), "keelson-pgbouncer-"));
  const user = serverUser();
  if (user.uid) fs.chownSync(home, user.uid, user.gid);
  fs.writeFileSync(join(home, "users"), `"${url.username}" "${url.password}"\n`);
  const settings = [
    "[databases]",
    `* = host=127.0.0.1 port=${url.port}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_file = users",
    "logfile = log",
  ];
  fs.writeFileSync(join(home, "pgbouncer.ini"), `${settings.join("\n")}\n`);

  const pooler = spawn(program, ["pgbouncer.ini"], { ...user, cwd: home, stdio: "ignore" });
  const exited = once(pooler, "exit");
  url.port = String(port);
  while (!(await sql(url.href, "select 1").catch(() => undefined))) {
    if (pooler.exitCode !== null) throw new Error(`PgBouncer did not start. See ${join(home, "log")}.`);
    await delay(50);
  }
  return {
    url: url.href,
    async remove() {
      pooler.kill("SIGKILL");
      await exited;
      fs.rmSync(home, { recursive: true, force: true });
    },
  };
}
