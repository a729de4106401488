// Runs a command with a throwaway PostgreSQL in TEST_DATABASE_URL.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { startPostgres } from "./postgres.mjs";

const [command, ...args] = process.argv.slice(2);
const server = await startPostgres({ fsync: "off" });
try {
  const env = { ...process.env, TEST_DATABASE_URL: await server.createDatabase() };
  const [code] = await once(spawn(command, args, { stdio: "inherit", env }), "exit");
  process.exitCode = code ?? 1;
} finally {
  await server.remove();
}
