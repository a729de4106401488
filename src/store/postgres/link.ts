import type pg from "pg";
import { sleep, systemClock } from "../../core/clock.ts";
import { type Database, ignore } from "./database.ts";

const BEAT_MS = 2_000;
const RECONNECT_MS = 100;

export interface LinkUser {
  /** Sets up each new connection. */
  connected(client: pg.Client): Promise<void>;
  /** Runs every two seconds. When it fails or hangs, the connection is replaced. */
  beat(client: pg.Client): Promise<unknown>;
  dropped?(): void;
}

export interface Link {
  /** Resolves when the first connection has been set up. */
  readonly ready: Promise<void>;
  close(): Promise<void>;
}

/** Keeps up a connection of its own, for what a pool cannot hold: a lock or a LISTEN. */
export function keepLink(db: Database, user: LinkUser): Link {
  const closing = new AbortController();
  let becomeReady: () => void;
  const ready = new Promise<void>((resolve) => {
    becomeReady = resolve;
  });

  async function useOneConnection(): Promise<void> {
    const client = db.newClient();
    const over = new AbortController();
    const end = (): void => over.abort();
    client.on("error", end).on("end", end);
    closing.signal.addEventListener("abort", end);
    try {
      await client.connect();
      await user.connected(client);
      becomeReady();
      for (;;) {
        await sleep(systemClock, BEAT_MS, over.signal);
        if (over.signal.aborted) return;
        await user.beat(client);
      }
    } finally {
      closing.signal.removeEventListener("abort", end);
      user.dropped?.();
      client.end().catch(ignore);
    }
  }

  const kept = (async () => {
    while (!closing.signal.aborted) {
      await useOneConnection().catch(ignore);
      await sleep(systemClock, RECONNECT_MS, closing.signal);
    }
  })();

  return {
    ready,
    close() {
      closing.abort();
      return kept;
    },
  };
}
