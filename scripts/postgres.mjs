// A real PostgreSQL on loopback, in a temporary folder, for tests, benchmarks and trying things out.
//   node scripts/postgres.mjs           start one, print its URL, and remove it on Ctrl-C
//   node scripts/postgres.mjs install   install Debian's or conda-forge's build, and PgBouncer, unless they are there
import { execFile, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import pg from "pg";
import { aptInstall, runInstaller } from "./apt.mjs";

const isRoot = process.getuid?.() === 0;
// Root's home and checkout may be closed to the user that the server runs as.
const CONDA_PREFIX = isRoot
  ? "/opt/keelson-postgres"
  : fileURLToPath(new URL("../node_modules/.cache/postgres", import.meta.url));
const DEBIAN_ROOT = "/usr/lib/postgresql";
const STOP_SIGNALS = { fast: "SIGINT", immediate: "SIGQUIT" };

/** The folder that holds `initdb` and `postgres`, if there is one. */
export function findPostgres() {
  const versions = fs.existsSync(DEBIAN_ROOT) ? fs.readdirSync(DEBIAN_ROOT).sort((a, b) => b - a) : [];
  const folders = process.env.KEELSON_POSTGRES_BIN
    ? [process.env.KEELSON_POSTGRES_BIN]
    : [
        ...(process.env.PATH ?? "").split(delimiter),
        ...versions.map((version) => join(DEBIAN_ROOT, version, "bin")),
        join(CONDA_PREFIX, "bin"),
      ];
  const found = folders.find((folder) => ["initdb", "postgres"].every((name) => fs.existsSync(join(folder, name))));
  return found && dirname(fs.realpathSync(join(found, "initdb")));
}

export function findPgBouncer() {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", join(CONDA_PREFIX, "bin")];
  return folders.map((folder) => join(folder, "pgbouncer")).find((path) => fs.existsSync(path));
}

function install(name, find) {
  const verb = fs.existsSync(CONDA_PREFIX) ? "install" : "create";
  const ways = [
    () => aptInstall(name),
    ...["micromamba", "conda"].map(
      (tool) => () =>
        runInstaller(tool, verb, "-y", "-p", CONDA_PREFIX, "--override-channels", "-c", "conda-forge", name),
    ),
  ];
  for (const way of ways) if (!find()) way();
}

function requirePostgres() {
  const bin = findPostgres();
  if (bin) return bin;
  throw new Error(
    "PostgreSQL was not found. Run `node scripts/postgres.mjs install` (as root on Debian, or with micromamba " +
      "or conda), or set KEELSON_POSTGRES_BIN to the folder that holds initdb.",
  );
}

/** PostgreSQL refuses to run as root. */
export function serverUser() {
  if (!isRoot) return {};
  const id = (flag) => Number(spawnSync("id", [flag, "nobody"], { encoding: "utf8" }).stdout) || 65534;
  return { uid: id("-u"), gid: id("-g") };
}

/** Below the range of outgoing connections, which could otherwise take the port during a restart. */
export async function freePort() {
  for (;;) {
    const port = 15_000 + Math.floor(Math.random() * 15_000);
    const probe = createServer().listen(port, "127.0.0.1");
    const free = await once(probe, "listening").catch(() => undefined);
    if (free) return new Promise((resolve) => probe.close(() => resolve(port)));
  }
}

export async function sql(url, text, values) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** `settings` are server settings, such as `{ fsync: "off" }`. */
export async function startPostgres(settings = {}) {
  const bin = requirePostgres();
  const user = serverUser();
  const home = fs.mkdtempSync(join(tmpdir(), "keelson-postgres-"));
  const [data, passwordFile, log] = ["data", "password", "log"].map((name) => join(home, name));
  const password = randomUUID();
  fs.writeFileSync(passwordFile, password);
  if (isRoot) for (const path of [home, passwordFile]) fs.chownSync(path, user.uid, user.gid);
  const options = { ...user, cwd: home, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  const initArgs = ["-D", data, "-U", "keelson", "-A", "password", "--pwfile", passwordFile, "-E", "UTF8", "--no-sync"];
  await promisify(execFile)(join(bin, "initdb"), initArgs, options);

  const port = await freePort();
  const urlOf = (database) => `postgres://keelson:${password}@127.0.0.1:${port}/${database}`;
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", max_connections: 200, ...settings };
  const args = ["-D", data, ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])];
  let server;
  let databases = 0;
  const isUp = () => server?.exitCode === null && server.signalCode === null;
  const abandon = () => {
    server?.kill("SIGQUIT");
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  };
  process.once("exit", abandon);

  const postgres = {
    url: urlOf("postgres"),
    port,
    pid: () => server.pid,
    async start() {
      if (isUp()) return;
      const output = fs.openSync(log, "a");
      server = spawn(join(bin, "postgres"), args, { ...options, stdio: ["ignore", output, output] });
      fs.closeSync(output);
      while (!(await sql(postgres.url, "select 1").catch(() => undefined))) {
        if (!isUp()) throw new Error(`PostgreSQL did not start:\n${fs.readFileSync(log, "utf8").slice(-2000)}`);
        await delay(50);
      }
    },
    /** `immediate` is a crash: the next start recovers from the write-ahead log. */
    async stop(mode = "fast") {
      if (isUp()) await Promise.all([once(server, "exit"), server.kill(STOP_SIGNALS[mode])]);
    },
    /** Returns the URL of a new, empty database. */
    async createDatabase() {
      const name = `keelson_${++databases}`;
      await sql(postgres.url, `create database ${name}`);
      return urlOf(name);
    },
    async remove() {
      await postgres.stop("immediate");
      process.off("exit", abandon);
      abandon();
    },
  };
  await postgres.start();
  return postgres;
}

async function main(command) {
  if (command === "install") {
    install("postgresql", findPostgres);
    install("pgbouncer", findPgBouncer);
    return console.log(`PostgreSQL is in ${requirePostgres()}, and PgBouncer is ${findPgBouncer() ?? "missing"}.`);
  }
  if (command !== undefined) throw new Error("Usage: node scripts/postgres.mjs [install]");
  const postgres = await startPostgres();
  console.log(await postgres.createDatabase());
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  await postgres.remove();
}

if (process.argv[1] && fs.realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  await main(process.argv[2]).catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
