// The listener of `keelson serve`. It puts the handler on a socket, with tokens, the Host check and the console.

import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { sleep, systemClock } from "../core/clock.ts";
import { codeOf, KeelsonError, messageOf } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { errorBody } from "../http/errors.ts";
import { createHandler } from "../http/index.ts";
import { json } from "../http/route.ts";
import type { Runner } from "../runner/runner.ts";
import { CONSOLE_DIR, CONTENT_SECURITY_POLICY, consoleFile } from "./console.ts";
import { hostCheck, isWildcard } from "./host.ts";
import { newToken, tokenAuthenticator } from "./token.ts";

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

  const { tokens, allowedHosts } = runner.settings.gateway;
  const draining = new AbortController();
  const handler = createHandler(runner, {
    authenticate: tokenAuthenticator(token, tokens),
    otherwise: (request) => consoleFile(options.consoleDir ?? CONSOLE_DIR, request),
    draining: draining.signal,
    log,
  });
  const checkHost = hostCheck(host, allowedHosts);
  const listener = getRequestListener(
    async (request, { outgoing }) => {
      const refusal = checkHost(request.headers.get("host") ?? "");
      if (!refusal) return inOneWrite(await handler(request), outgoing as ServerResponse);
      log("info", "request", { method: request.method, route: "other", status: refusal.status });
      return json(errorBody(refusal), refusal.status);
    },
    { overrideGlobalObjects: false },
  );
  let answering = 0;
  const server = createServer({ keepAliveTimeout: IDLE_CONNECTION_MS }, (incoming, outgoing) => {
    answering++;
    outgoing.setHeader("content-security-policy", CONTENT_SECURITY_POLICY).once("close", () => answering--);
    void listener(incoming, outgoing);
  });

  // The port comes first: a gateway that cannot listen must not take any run.
  await listen(server, host, port);
  try {
    await handler.start();
    if (worker) await runner.work();
  } catch (error) {
    await stop(server, 0);
    throw error;
  }

  let closed: Promise<void> | undefined;
  async function close(drainMs: number): Promise<void> {
    draining.abort();
    await runner.close({ drainMs });
    await stop(server, FAREWELL_MS, () => answering === 0);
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

/** The adapter takes any body for a stream, and sends its head, its text and its end apart. */
async function inOneWrite(response: Response, outgoing: ServerResponse): Promise<Response> {
  if (!response.body || response.headers.get("content-type") !== "application/json") return response;
  const bytes = Buffer.from(await response.arrayBuffer());
  outgoing
    .writeHead(response.status, { ...Object.fromEntries(response.headers), "content-length": bytes.length })
    .end(bytes);
  return RESPONSE_ALREADY_SENT;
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
