import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import manifest from "../../../package.json" with { type: "json" };
import { race, systemClock } from "../../core/clock.ts";
import { codeOf, messageOf } from "../../core/errors.ts";
import { tailOf } from "../../core/text.ts";
import type { ProcessIdentity } from "../../store/entries.ts";
import { endProcessGroup, identifyProcess, newProcessTag } from "../processes.ts";
import type { McpServerConfig } from "../types.ts";

export const START_TIMEOUT_MS = 30_000;
/** How long a server gets to leave by itself. */
const GOODBYE_MS = 1000;
const WATCH_MS = 1000;
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
const MOST_LIST_PAGES = 1000;
/** The code of the error that we give in place of an answer that will never come. */
export const ANSWER_LOST = -32099;

/** One life of a server: a process, or an HTTP session. */
export interface Connection {
  client: Client;
  /** Safe to call twice, and on a server that has died. */
  close(): Promise<void>;
}

/** What differs between the transports. */
interface Link {
  transport: Transport;
  /** The end of what the server wrote to stderr. */
  lastWords(): string;
  close(): Promise<void>;
}

export async function connect(
  config: McpServerConfig,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<Connection> {
  const link = "url" in config ? httpLink(config) : stdioLink(config, env);
  const client = new Client({ name: manifest.name, version: manifest.version }, { listMaxPages: MOST_LIST_PAGES });
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= link.close().catch(() => {}));
  try {
    await client.connect(link.transport, { timeout: START_TIMEOUT_MS, signal });
    return { client, close };
  } catch (error) {
    await close();
    const words = link.lastWords().trim();
    throw new Error(explain(error) + (words && `. It said: ${words}`));
  }
}

/** `fetch` keeps the reason for a failure in its cause. */
export function explain(error: unknown): string {
  const { cause, status } = (error ?? {}) as { cause?: unknown; status?: unknown };
  const detail = typeof status === "number" ? `HTTP ${status}` : cause && (codeOf(cause) ?? messageOf(cause));
  return detail ? `${messageOf(error)} (${detail})` : messageOf(error);
}

function stdioLink(config: Extract<McpServerConfig, { command: string }>, inherited: NodeJS.ProcessEnv): Link {
  const tag = newProcessTag();
  const env = { ...inherited, ...config.env, [tag]: "1" } as Record<string, string>;
  const { command, args, cwd } = config;
  const transport = new StdioClientTransport({
    command,
    args,
    cwd,
    env,
    stderr: "pipe",
    maxBufferSize: MAX_MESSAGE_BYTES,
  });

  let stderr = "";
  transport.stderr?.on("data", (chunk) => {
    stderr = tailOf(stderr + chunk, 4000);
  });
  let identity: ProcessIdentity | undefined;
  const start = transport.start.bind(transport);
  transport.start = async () => {
    await start();
    if (transport.pid !== null) identity = identifyProcess(transport.pid, tag);
  };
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

function httpLink({ url, headers }: Extract<McpServerConfig, { url: string }>): Link {
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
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
    lastWords: () => "",
    async close() {
      await withinGoodbye(transport.terminateSession());
      await transport.close();
    },
  };
}

async function withinGoodbye(leaving: Promise<void>): Promise<void> {
  await race(leaving, systemClock, GOODBYE_MS).catch(() => {});
}
