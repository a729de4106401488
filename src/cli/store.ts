import { cleanPath, unwrap } from "../config/pasted.ts";
import { secretsOfDatabase } from "../config/secrets.ts";
import { defaultStateDir, fileStore } from "../store/file/index.ts";
import type { Store } from "../store/types.ts";
import type { PlaceFlags } from "./flags.ts";
import { hideSecret } from "./secrets.ts";

/** `--database`, else `$KEELSON_DATABASE_URL` unless `--state-dir` asks for files. */
export function databaseUrlOf(flags: PlaceFlags): string | undefined {
  const given = flags.database ?? (flags["state-dir"] ? undefined : process.env.KEELSON_DATABASE_URL);
  const url = unwrap(given ?? "");
  for (const secret of [url, ...secretsOfDatabase(url)]) hideSecret(secret);
  return url || undefined;
}

export function stateDirOf(flags: PlaceFlags): string {
  return flags["state-dir"] ? cleanPath(flags["state-dir"]) : defaultStateDir(process.env);
}

/** The one place where a command gets its store. Whoever calls it closes the store. */
async function openStore(flags: PlaceFlags): Promise<Store> {
  const url = databaseUrlOf(flags);
  return url ? (await import("../store/postgres/index.ts")).postgresStore(url) : fileStore(stateDirOf(flags));
}

export async function withStore<Result>(flags: PlaceFlags, use: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await openStore(flags);
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}
