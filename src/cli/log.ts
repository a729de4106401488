import type { Log } from "../core/log.ts";
import type { Secrets } from "../core/secrets.ts";
import { jsonLog } from "../http/log.ts";
import { write } from "./output.ts";

const MOST_UNREAD_BYTES = 4 << 20;

/** The log of a server. Lines are dropped while nobody reads them, so that they cannot fill the memory. */
export function stderrLog(secrets: Secrets): Log {
  return jsonLog(secrets, (line) => {
    if (process.stderr.writableLength < MOST_UNREAD_BYTES) write("stderr", line);
  });
}
