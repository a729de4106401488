// The library's way in. The driver is loaded only when a database is given.
import "../../core/bundled.ts";
import type { Store } from "../types.ts";
import type { PostgresOptions } from "./options.ts";

export type { PostgresOptions };

/** A store in PostgreSQL, which any number of processes may share. It keeps the process alive until it is closed. */
export async function postgresStore(url: string, options?: PostgresOptions): Promise<Store> {
  return (await import("./index.ts")).postgresStore(url, options);
}
