import { openRunner } from "./runner.ts";
import { databaseUrl } from "./settings.ts";

if (!databaseUrl) {
  console.error("A separate worker needs DATABASE_URL. On files, the server is its own worker.");
  process.exit(2);
}

await (await openRunner()).work();
console.log("The worker is ready.");
