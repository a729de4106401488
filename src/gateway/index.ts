import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { sleep, systemClock } from "../core/clock.ts";
import { codeOf, KeelsonError, messageOf } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import type { Log } from "../core/log.ts";
import type { Runner } from "../runner/runner.ts";
import { createApp } from "./app.ts";
import { CONSOLE_DIR } from "./console.ts";
import { Guard, isWildcard } from "./guard.ts";
import { Histories } from "./histories.ts";
import { ToolStarts } from "./idempotency.ts";
import { logRunEvent } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { newToken } from "./token.ts";

export const DEFAULT_HOST = "127.0.0.1";
export const DEFAULT_PORT = 8787;

/** Longer than the idle limit of common proxies and clients, so that they are the ones to close a connection. */
const IDLE_CONNECTION_MS = 75_000;
/** How long the last responses get to leave once the runs have drained. */
const FAREWELL_MS = 1000;

export interface GatewayOptions {
  /** Closed with the gateway. */
  runner: Runner;
  /** `false` leaves the runs to other processes. */
  worker?: boolean;
  host?: string;
  /** 0 picks a free one. */
  port?: number;
  /** A new one by default. */
  token?: string;
  /** Silent by default. */
  log?: Log;
  consoleDir?: string;
}

export interface Gateway {
  /** Of the address that it is bound to. */
  url: string;
  token: string;
  /** Opens the console. The token is in the fragment, which a browser never sends. */
  consoleLink: string;
  /** Refuses new runs, gives running ones `drainMs` to end, and stops. Runs that did not end go on at the next start. */
  close(drainMs?: number): Promise<void>;
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { runner, worker = true, port = DEFAULT_PORT, token = newToken(), log = () => {} } = options;
  const host = (options.host ?? DEFAULT_HOST).replace(/^\[(.*)\]$/, "$1");
  runner.settings.secrets.add(token);

  // Requests that come between binding and being ready wait for the listener.
  let ready: (listener: ReturnType<typeof getRequestListener>) => void = () => {};
  const listener = new Promise<Parameters<typeof ready>[0]>((resolve) => {
    ready = resolve;
  });
  const server = createServer({ keepAliveTimeout: IDLE_CONNECTION_MS }, async (incoming, outgoing) =>
    (await listener)(incoming, outgoing),
  );
  await listen(server, host, port);
  const metrics = new Metrics();
  const observe = (event: RunEvent): void => {
    metrics.observe(event);
    logRunEvent(log, event);
  };
  try {
    await runner.runs.observe(observe);
    if (worker) await runner.work();
  } catch (error) {
    await stop(server, 0);
    throw error;
  }
  let closed: Promise<void> | undefined;
  const waiting = new Set<AbortController>();
  const memory = { histories: new Histories(runner), toolStarts: new ToolStarts() };
  const app = createApp({
    services: { runner, runs: runner.runs, observe, ...memory, metrics, log, isDraining: () => closed !== undefined },
    guard: new Guard(token, host, runner.settings.gateway),
    consoleDir: options.consoleDir ?? CONSOLE_DIR,
    waiting,
  });
  ready(getRequestListener(app.fetch, { overrideGlobalObjects: false }));

  async function close(drainMs: number): Promise<void> {
    await runner.close({ drainMs });
    for (const request of waiting) request.abort();
    await stop(server, FAREWELL_MS, () => waiting.size === 0);
  }

  const urlOf = (name: string): string =>
    `http://${isIPv6(name) ? `[${name}]` : name}:${(server.address() as AddressInfo).port}`;
  return {
    url: urlOf(host),
    token,
    consoleLink: `${urlOf(isWildcard(host) ? DEFAULT_HOST : host)}/#token=${encodeURIComponent(token)}`,
    close(drainMs = runner.settings.gateway.drainMs) {
      closed ??= close(drainMs);
      return closed;
    },
  };
}

const LISTEN_CURES: Record<string, string> = {
  EADDRINUSE: "Another program has that port. Choose another with --port, or a free one with --port 0.",
  EACCES: "That port needs privileges. Choose one above 1023 with --port.",
};

async function listen(server: Server, host: string, port: number): Promise<void> {
  try {
    await once(server.listen({ host, port, backlog: 4096 }), "listening");
  } catch (error) {
    const cure = LISTEN_CURES[codeOf(error) ?? ""] ?? "Give --host an address of this machine.";
    throw new KeelsonError("usage", `Cannot listen on ${host}:${port} (${codeOf(error) ?? messageOf(error)}). ${cure}`);
  }
}

async function stop(server: Server, waitMs: number, isQuiet = (): boolean => true): Promise<void> {
  const stopped = new Promise((resolve) => server.close(resolve));
  for (let waited = 0; waited < waitMs && !isQuiet(); waited += 10) await sleep(systemClock, 10);
  server.closeAllConnections();
  await stopped;
}
