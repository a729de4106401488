// News between machines, by NOTIFY, which costs no rows. It can be lost, so nothing depends on it alone.
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../../core/errors.ts";
import type { RunEvent } from "../../../core/events.ts";
import { isObject, parseJson } from "../../../core/json.ts";
import type { Log } from "../../../core/log.ts";
import { headOf } from "../../../core/text.ts";
import { shared } from "../../batch.ts";
import type { News } from "../../wakeups.ts";
import type { Database } from "../database.ts";
import { keepLink, type Link } from "../link.ts";

const EVENTS_CHANNEL = "keelson_events";
/** A notification holds under 8,000 bytes. */
const PART_BYTES = 7_900;
/** The pause after each send, in which the deltas of all runs gather for the next. */
const GATHER_MS = 10;
const RETRY_MS = 5_000;
const MOST_WAITING_CHARS = 32 << 20;

/** The notifications of one transaction arrive together and in order. */
const SEND = `select pg_notify('${EVENTS_CHANNEL}', part) from unnest(string_to_array($1, chr(10))) as part`;

/** Sends a process's news to every process that listens. */
export class NewsSender {
  log: Log = () => {};
  readonly #db: Database;
  #waiting: string[] = [];
  #waitingChars = 0;
  /** Resolves when all that was published has been sent or dropped. */
  readonly flush = shared(() => this.#send());

  constructor(db: Database) {
    this.#db = db;
  }

  publish(news: News): void {
    if (this.#waitingChars > MOST_WAITING_CHARS) return;
    const text = JSON.stringify(news);
    this.#waiting.push(text);
    this.#waitingChars += text.length;
    void this.flush();
  }

  async #send(): Promise<void> {
    const batch = this.#waiting.splice(0);
    this.#waitingChars = 0;
    if (batch.length === 0) return;
    const parts = splitIntoParts(`[${batch.join(",")}]`).join("\n");
    // A feed drops an event that it already has, so sending twice does no harm.
    await this.#db
      .patiently(RETRY_MS, () => this.#db.query(SEND, [parts]))
      .catch((error: unknown) => this.log("warn", "events.dropped", { count: batch.length, error: messageOf(error) }));
    await delay(GATHER_MS);
  }
}

/** Each part starts with the number of parts still to come. That also keeps PostgreSQL from merging equal ones. */
export function splitIntoParts(text: string): string[] {
  const parts: string[] = [];
  for (let at = 0; at < text.length; ) {
    let part = headOf(text.slice(at), PART_BYTES);
    if (Buffer.byteLength(part) > PART_BYTES) part = headOf(part, Math.floor(PART_BYTES / 3));
    parts.push(part);
    at += part.length;
  }
  return parts.map((part, index) => `${parts.length - 1 - index} ${part}`);
}

/** Returns a function that takes parts, and gives the whole text with the last. */
export function partJoiner(): (part: string) => string | undefined {
  let text = "";
  return (part) => {
    text += part.slice(part.indexOf(" ") + 1);
    if (!part.startsWith("0 ")) return undefined;
    const whole = text;
    text = "";
    return whole;
  };
}

export function receiveNews(db: Database, listener: (news: News) => void): Link {
  return listen(db, EVENTS_CHANNEL, () => {
    const join = partJoiner();
    return (part) => {
      const whole = join(part);
      const batch = whole && parseJson(whole);
      for (const news of Array.isArray(batch) ? batch : []) {
        if (typeof news === "string" || isEvent(news)) listener(news);
      }
    };
  });
}

/** `onConnect` is called for each connection, and returns what hears that connection's payloads. */
export function listen(db: Database, channel: string, onConnect: () => (payload: string) => void): Link {
  return keepLink(db, {
    async connected(client) {
      const hear = onConnect();
      client.on("notification", ({ payload }) => hear(payload ?? ""));
      await client.query(`listen ${channel}`);
    },
    beat: (client) => client.query("select"),
  });
}

function isEvent(value: unknown): value is RunEvent {
  return isObject(value) && typeof value.seq === "number" && typeof value.runId === "string";
}
