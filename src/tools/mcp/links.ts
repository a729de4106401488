// What differs between the transports.
import {
  type AuthProvider,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { race, systemClock } from "../../core/clock.ts";
import { codeOf } from "../../core/errors.ts";
import { tailOf } from "../../core/text.ts";
import type { ProcessIdentity } from "../../store/entries.ts";
import { endProcessGroup, identifyProcess, newProcessTag } from "../processes.ts";
import type { McpServerConfig } from "../types.ts";

export type LocalConfig = Extract<McpServerConfig, { command: string }>;
export type RemoteConfig = Extract<McpServerConfig, { url: string }>;

/** How long a server gets to leave by itself. */
const GOODBYE_MS = 1000;
const WATCH_MS = 1000;
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
/** The code of the error that we give in place of an answer that will never come. */
export const ANSWER_LOST = -32099;

export interface Link {
  transport: Transport;
  /** The end of what the server wrote to stderr. */
  lastWords?(): string;
  close(): Promise<void>;
}

export function stdioLink({ command, args, cwd, env: own }: LocalConfig, inherited: NodeJS.ProcessEnv): Link {
  const tag = newProcessTag();
  const env = { ...inherited, ...own, [tag]: "1" } as Record<string, string>;
  let identity: ProcessIdentity | undefined;
  // Given its own class, the client would start a second, untracked process to ask for the protocol's revision.
  class TrackedTransport extends StdioClientTransport {
    override async start(): Promise<void> {
      await super.start();
      if (this.pid !== null) identity = identifyProcess(this.pid, tag);
    }
  }
  const transport = new TrackedTransport({ command, args, cwd, env, stderr: "pipe", maxBufferSize: MAX_MESSAGE_BYTES });

  let stderr = "";
  transport.stderr?.on("data", (chunk) => {
    stderr = tailOf(stderr + chunk, 4000);
  });
  // The transport sees a death only when the pipes close, and a child of the server may be holding them.
  const watchdog = setInterval(() => {
    if (identity && !exists(identity.pid)) transport.onclose?.();
  }, WATCH_MS).unref();
  return {
    transport,
    lastWords: () => stderr,
    async close() {
      clearInterval(watchdog);
      await withinGoodbye(transport.close());
      // The transport ends only the process that it started, and that is often just npx.
      if (identity) await endProcessGroup(identity);
    },
  };
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

export function httpLink({ url, headers }: RemoteConfig, authProvider: AuthProvider | undefined): Link {
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers }, authProvider });
  // The client would wait out its timeout on a stream that ends unanswered. After an answer it ignores this error.
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!("method" in message && "id" in message)) return send(message, options);
    const error = { code: ANSWER_LOST, message: "The connection ended before the answer" };
    const onRequestStreamEnd = (): void => transport.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return send(message, { onRequestStreamEnd, ...options });
  };
  return {
    transport,
    async close() {
      await withinGoodbye(transport.terminateSession());
      await transport.close();
    },
  };
}

export function sseLink({ url, headers }: RemoteConfig, authProvider: AuthProvider | undefined): Link {
  const transport = new SSEClientTransport(new URL(url), { requestInit: { headers }, authProvider });
  // The stream is the session. Left alone, the transport would open another one and skip the handshake.
  transport.onerror = (error) => {
    if (error instanceof SseError) queueMicrotask(() => void transport.close());
  };
  return { transport, close: () => transport.close() };
}

async function withinGoodbye(leaving: Promise<void>): Promise<void> {
  await race(leaving, systemClock, GOODBYE_MS).catch(() => {});
}
