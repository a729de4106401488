// A run's event stream. `EventSource` cannot send a token, so this reads the response itself.
import { createParser } from "eventsource-parser";
import { useEffect, useRef, useState } from "preact/hooks";
import type { RunEvent } from "../../../src/core/events.ts";
import { type Api, ApiError, useApi } from "./api.ts";
import { applyEvent, type Live, NOTHING_LIVE } from "./live.ts";

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;
/** The gateway sends a keep-alive every 15 seconds. */
const SILENCE_MS = 45_000;

/** Passes on each batch of events that arrives, and resolves when the gateway ends the response. */
async function readOnce(
  api: Api,
  cursor: Cursor,
  stop: AbortSignal,
  hear: (events: RunEvent[]) => void,
): Promise<void> {
  const silent = new AbortController();
  const { body } = await api.events(cursor.runId, cursor.lastEventId, AbortSignal.any([stop, silent.signal]));
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const batch: RunEvent[] = [];
  const parser = createParser({
    onEvent({ id, data }) {
      batch.push(JSON.parse(data));
      cursor.lastEventId = id;
    },
  });
  hear([]);
  while (reader) {
    const timer = setTimeout(() => silent.abort(), SILENCE_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    parser.feed(value);
    hear(batch.splice(0));
  }
}

function isNews(event: RunEvent): boolean {
  return event.type === "child" ? isNews(event.event) : !/\.(delta|partial|progress)$/.test(event.type);
}

interface Cursor {
  runId: string;
  lastEventId?: string;
}

/**
 * Follows `runId` for as long as it is given, going on from the last event after a lost connection or a pause.
 * `onNews` is called when the journal may have changed.
 */
export function useLiveRun(runId: string | undefined, onNews: () => void): { live: Live; isCutOff: boolean } {
  const api = useApi();
  const [live, setLive] = useState(NOTHING_LIVE);
  const [isCutOff, setCutOff] = useState(false);
  const cursor = useRef<Cursor>({ runId: "" });

  useEffect(() => {
    if (!runId) return undefined;
    if (cursor.current.runId !== runId) cursor.current = { runId };
    const stop = new AbortController();
    let timer: number | undefined;
    let retryMs = FIRST_RETRY_MS;

    function hear(events: RunEvent[]): void {
      setCutOff(false);
      if (events.length === 0) return;
      retryMs = FIRST_RETRY_MS;
      setLive((earlier) => events.reduce(applyEvent, earlier));
      if (events.some(isNews)) onNews();
    }

    async function connect(): Promise<void> {
      try {
        await readOnce(api, cursor.current, stop.signal, hear);
      } catch (error) {
        if (stop.signal.aborted || (error instanceof ApiError && error.status === 404)) return;
        setCutOff(true);
      }
      if (stop.signal.aborted) return;
      timer = window.setTimeout(connect, retryMs);
      retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
    }

    void connect();
    return () => {
      stop.abort();
      clearTimeout(timer);
      setCutOff(false);
    };
  }, [runId]);

  return { live, isCutOff };
}
