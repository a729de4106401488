// The gateway's routes, as functions.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { isObject } from "../../../src/core/json.ts";
import type { RunRequest, WhilePaused } from "../../../src/core/run.ts";
import type { LimitsReport, Spending } from "../../../src/core/spending.ts";
import type { ApprovalDecision } from "../../../src/core/waits.ts";
import type {
  CallerView,
  RunList,
  RunPage,
  SessionList,
  SessionView,
  TimelineView,
  WaitList,
} from "../../../src/http/routes/view-types.ts";
import type { Runner } from "../../../src/runner/runner.ts";
import type { KeyReport } from "../../../src/runner/types.ts";
import type { RunRef, SignalInput } from "../../../src/scheduler/stored/types.ts";

const PATIENCE_MS = 30_000;

type Paging = { offset?: number; limit: number };
type Decisions = Record<string, ApprovalDecision>;
export type HealthMatch = NonNullable<Parameters<Runner["keys"]["reset"]>[0]>;
export type HealthView = KeyReport & { now: number };
export type UsageView = LimitsReport & { spending: Spending[]; now: number };
export type Attachment = { name: string; mimeType?: string; data: string };
export type NewMessage = { prompt: string; agent?: string; files?: Attachment[] };

export interface Api {
  me(): Promise<CallerView>;
  sessions(query: Paging & { search?: string; status?: "paused" }): Promise<SessionList>;
  session(id: string, query: Paging): Promise<SessionView>;
  runsOf(sessionId: string, query: Paging): Promise<RunPage>;
  timeline(sessionId: string, query: Paging & { runId: string; search?: string }): Promise<TimelineView>;
  wholeText(sessionId: string, query: { runId: string; item: number }): Promise<string>;
  exportSession(id: string): Promise<Blob>;
  deleteSession(id: string): Promise<unknown>;
  runs(query: Paging & { status?: string; reason?: string; agent?: string; tenant?: string }): Promise<RunList>;
  waits(query: Paging): Promise<WaitList>;
  usage(query: { since: string }): Promise<UsageView>;
  health(): Promise<HealthView>;
  send(body: NewMessage & { sessionId?: string; whilePaused?: WhilePaused }, idempotencyKey: string): Promise<RunRef>;
  steer(runId: string, text: string, idempotencyKey: string): Promise<unknown>;
  withdraw(messageId: string): Promise<unknown>;
  abort(runId: string): Promise<unknown>;
  approve(runId: string, approvals: Decisions): Promise<unknown>;
  answer(runId: string, results: Record<string, string>): Promise<unknown>;
  signal(sessionId: string, signal: Omit<SignalInput, "sessionId">): Promise<unknown>;
  resume(sessionId: string, changes: RunRequest & { approvals?: Decisions }): Promise<unknown>;
  resumeRun(runId: string, changes: RunRequest): Promise<unknown>;
  reset(match: HealthMatch): Promise<{ reset: number }>;
  events(runId: string, lastEventId: string | undefined, signal: AbortSignal): Promise<Response>;
}

/** For a request that may be made again. `crypto.randomUUID` is missing on a page served without TLS. */
export const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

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
    me: () => get("me"),
    sessions: (query) => get("sessions", query),
    session: async (id, query) => get(sessionPath(id), query),
    runsOf: async (id, query) => get(`${sessionPath(id)}/runs`, query),
    timeline: async (id, query) => get(`${sessionPath(id)}/timeline`, query),
    wholeText: async (id, query) => (await get<{ text: string }>(`${sessionPath(id)}/timeline/text`, query)).text,
    exportSession: async (id) => (await request(`${sessionPath(id)}/export`, { signal: null })).blob(),
    deleteSession: async (id) => request(sessionPath(id), { method: "DELETE" }),
    runs: (query) => get("runs", query),
    waits: (query) => get("waits", query),
    usage: (query) => get("usage", query),
    health: () => get("keys"),
    send: (body, key) => post("runs", body, { "idempotency-key": key }),
    steer: (runId, text, key) => post(`runs/${runId}/steer`, { text }, { "idempotency-key": key }),
    withdraw: (messageId) => post(`runs/${messageId}/withdraw`, {}),
    abort: (runId) => post(`runs/${runId}/abort`, {}),
    approve: (runId, approvals) => post(`runs/${runId}/approvals`, { approvals }),
    answer: (runId, results) => post(`runs/${runId}/results`, { results }),
    signal: async (id, signal) => post(`${sessionPath(id)}/signals`, signal),
    resume: async (id, changes) => post(`${sessionPath(id)}/resume`, changes),
    resumeRun: (runId, changes) => post(`runs/${runId}/resume`, changes),
    reset: (match) => post("keys/reset", match),
    events: (runId, lastEventId, signal) =>
      request(`runs/${runId}/events`, { signal, headers: lastEventId ? { "last-event-id": lastEventId } : {} }),
  };
}

export const ApiContext = createContext(createApi("", () => {}));

export const useApi = (): Api => useContext(ApiContext);
