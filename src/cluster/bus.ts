// News between machines, by NOTIFY, which costs no rows. It can be lost, so nothing depends on it alone.
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import { isObject, parseJson } from "../core/json.ts";
import { headOf } from "../core/text.ts";
import type { EventSink, Log, NumberedEvent } from "../jobs/types.ts";
import { shared } from "../store/batch.ts";
import type { Database } from "../store/postgres/database.ts";
import { keepLink, type Link } from "../store/postgres/link.ts";

const EVENTS_CHANNEL = "keelson_events";
/** A notification holds under 8,000 bytes. */
const PART_BYTES = 7_900;
/** The pause after each send, in which the deltas of all runs gather for the next. */
const GATHER_MS = 10;
const RETRY_MS = 5_000;
const MOST_WAITING_CHARS = 32 << 20;

/** The notifications of one transaction arrive together and in order. */
const SEND = `select pg_notify('${EVENTS_CHANNEL}', part) from unnest(string_to_array($1, chr(10))) as part`;

/** Sends a process's events to every gateway. On the wire an event is an object, and a settled run is its id. */
export class EventSender implements EventSink {
  readonly #db: Database;
  readonly #log: Log;
  #waiting: string[] = [];
  #waitingChars = 0;
  /** Resolves when all that was published has been sent or dropped. */
  readonly flush = shared(() => this.#send());

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  publish(numbered: NumberedEvent): void {
    this.#add(JSON.stringify(numbered));
  }

  settled(runId: string): void {
    this.#add(JSON.stringify(runId));
  }

  #add(news: string): void {
    if (this.#waitingChars > MOST_WAITING_CHARS) return;
    this.#waiting.push(news);
    this.#waitingChars += news.length;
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
      .catch((error: unknown) => this.#log("warn", "events.dropped", { count: batch.length, error: messageOf(error) }));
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

export function receiveEvents(db: Database, sink: EventSink): Link {
  return listen(db, EVENTS_CHANNEL, () => {
    const join = partJoiner();
    return (part) => {
      const whole = join(part);
      const batch = whole && parseJson(whole);
      for (const news of Array.isArray(batch) ? batch : []) {
        if (typeof news === "string") sink.settled(news);
        else if (isNumberedEvent(news)) sink.publish(news);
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

function isNumberedEvent(value: unknown): value is NumberedEvent {
  return isObject(value) && typeof value.id === "number" && isObject(value.event) && "runId" in value.event;
}
