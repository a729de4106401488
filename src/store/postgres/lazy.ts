// The library's way in. The driver is loaded only when a database is given.
import { onDemand } from "../../core/on-demand.ts";
import "../../core/bundled.ts";
import type { Store } from "../types.ts";
import type { PostgresOptions } from "./options.ts";

const loadStore = onDemand(() => import("./index.ts"));

export type { PostgresOptions };

/** A store in PostgreSQL, which any number of processes may share. It keeps the process alive until it is closed. */
export async function postgresStore(url: string, options?: PostgresOptions): Promise<Store> {
  return (await loadStore()).postgresStore(url, options);
}
