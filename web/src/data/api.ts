// The gateway's routes, as functions.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { isObject } from "../../../src/core/json.ts";
import type { SessionList, SessionView, TimelineView } from "../../../src/http/routes/session-views.ts";
import type { Runner } from "../../../src/runner/runner.ts";
import type { KeyReport } from "../../../src/runner/types.ts";
import type { RunRef } from "../../../src/scheduler/stored/types.ts";

const PATIENCE_MS = 30_000;

type Paging = { offset?: number; limit: number };
type Decisions = Record<string, boolean>;
export type HealthMatch = NonNullable<Parameters<Runner["keys"]["reset"]>[0]>;
export type HealthView = KeyReport & { now: number };

export interface Api {
  sessions(query: Paging & { search?: string }): Promise<SessionList>;
  session(id: string, query: Paging): Promise<SessionView>;
  timeline(id: string, query: Paging & { runId: string }): Promise<TimelineView>;
  health(): Promise<HealthView>;
  send(body: { sessionId?: string; prompt: string }, idempotencyKey: string): Promise<RunRef>;
  steer(runId: string, text: string): Promise<unknown>;
  abort(runId: string): Promise<unknown>;
  approve(runId: string, approvals: Decisions): Promise<unknown>;
  resume(sessionId: string, approvals?: Decisions): Promise<unknown>;
  reset(match: HealthMatch): Promise<{ reset: number }>;
  events(runId: string, lastEventId: string | undefined, signal: AbortSignal): Promise<Response>;
}

/** `status` is 0 when there was no answer. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

async function refusalOf(response: Response): Promise<ApiError> {
  const body: unknown = await response.json().catch(() => undefined);
  const message = isObject(body) && isObject(body.error) ? body.error.message : undefined;
  return new ApiError(
    response.status,
    typeof message === "string" ? message : `The gateway answered ${response.status}.`,
  );
}

function sessionPath(id: string): string {
  // A browser resolves these away, however they are encoded.
  if (id === "." || id === "..") {
    throw new ApiError(400, `No address can name this session. Use "keelson sessions show".`);
  }
  return `sessions/${encodeURIComponent(id)}`;
}

export function createApi(token: string, onRefused: () => void): Api {
  async function request(path: string, init: RequestInit): Promise<Response> {
    const headers = { authorization: `Bearer ${token}`, ...init.headers };
    const response = await fetch(`v1/${path}`, { signal: AbortSignal.timeout(PATIENCE_MS), ...init, headers }).catch(
      () => {
        throw new ApiError(0, "The gateway does not answer. Check that it is running.");
      },
    );
    if (response.status === 401) onRefused();
    if (!response.ok) throw await refusalOf(response);
    return response;
  }

  async function get<Value>(path: string, query: object = {}): Promise<Value> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
    return (await request(`${path}?${new URLSearchParams(given)}`, {})).json();
  }

  async function post<Value>(path: string, body: object, more: Record<string, string> = {}): Promise<Value> {
    const headers = { "content-type": "application/json", ...more };
    return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
  }

  return {
    sessions: (query) => get("sessions", query),
    session: async (id, query) => get(sessionPath(id), query),
    timeline: async (id, query) => get(`${sessionPath(id)}/timeline`, query),
    health: () => get("keys"),
    send: (body, key) => post("runs", body, { "idempotency-key": key }),
    steer: (runId, text) => post(`runs/${runId}/steer`, { text }),
    abort: (runId) => post(`runs/${runId}/abort`, {}),
    approve: (runId, approvals) => post(`runs/${runId}/approvals`, { approvals }),
    resume: async (id, approvals) => post(`${sessionPath(id)}/resume`, { approvals }),
    reset: (match) => post("keys/reset", match),
    events: (runId, lastEventId, signal) =>
      request(`runs/${runId}/events`, { signal, headers: lastEventId ? { "last-event-id": lastEventId } : {} }),
  };
}

export const ApiContext = createContext(createApi("", () => {}));

export const useApi = (): Api => useContext(ApiContext);
