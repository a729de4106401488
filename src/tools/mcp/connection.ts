// Finds the transport and the revision of the protocol that a server speaks.
import {
  type AuthProvider,
  Client,
  type ElicitRequestParams,
  type ElicitResult,
  ProtocolErrorCode,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { race, systemClock } from "../../core/clock.ts";
import { codeOf, messageOf } from "../../core/errors.ts";
import { VERSION } from "../../core/version.ts";
import type { McpServerConfig } from "../types.ts";
import { httpLink, type Link, type LocalConfig, type RemoteConfig, sseLink, stdioLink } from "./links.ts";
import { mendResults } from "./mend.ts";
import { SignInNeeded } from "./oauth/tokens.ts";

export const START_TIMEOUT_MS = 30_000;
const MOST_LIST_PAGES = 1000;
/** How a server of the older SSE transport answers a POST to its stream's address. */
const NOT_STREAMABLE = [400, 404, 405];

/** One life of a server: a process, or an HTTP session. */
export interface Connection {
  client: Client;
  /** Safe to call twice, and on a server that has died. */
  close(): Promise<void>;
}

export interface ConnectOptions {
  /** What a stdio server inherits. */
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  auth?: AuthProvider;
  /** Without it, the server is told that nobody can answer questions. */
  onQuestion?(question: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult>;
}

/** `legacy` opens with the handshake of the revisions up to 2025. `auto` first asks for a newer one. */
type Open = (link: Link, mode: "legacy" | "auto") => Promise<Connection>;

export async function connect(config: McpServerConfig, options: ConnectOptions): Promise<Connection> {
  const timeoutMs = config.startTimeoutMs ?? START_TIMEOUT_MS;
  const deadline = systemClock.now() + timeoutMs;
  const { signal, onQuestion } = options;
  const open: Open = async (link, mode) => {
    const client = new Client(
      { name: "keelson", version: VERSION },
      {
        listMaxPages: MOST_LIST_PAGES,
        // A remote server that ignores the question must leave time for the handshake.
        versionNegotiation: { mode, probe: { timeoutMs: "url" in config ? timeoutMs / 3 : timeoutMs } },
        capabilities: onQuestion ? { elicitation: { form: {}, url: {} } } : {},
      },
    );
    if (onQuestion) {
      client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => onQuestion(params, mcpReq.signal));
    }
    let closing: Promise<void> | undefined;
    const close = (): Promise<void> => (closing ??= link.close().catch(() => {}));
    try {
      signal?.throwIfAborted();
      const connecting = client.connect(link.transport, { timeout: timeoutMs, signal });
      const outcome = await race(connecting, systemClock, deadline - systemClock.now(), signal);
      if (outcome === "aborted") throw signal?.reason;
      if (outcome === "timeout") throw new Error(`It did not answer within ${timeoutMs} ms (startTimeoutMs)`);
      mendResults(link.transport);
      return { client, close };
    } catch (error) {
      await close();
      const words = link.lastWords?.().trim();
      throw words && !wantsNewerRevision(error) ? new Error(`${explain(error)}. It said: ${words}`) : error;
    }
  };
  return "url" in config ? connectRemote(config, options, open) : connectLocal(config, options, open);
}

/** The handshake comes first, since some older servers die or hang on any other first message. */
async function connectLocal(config: LocalConfig, { env }: ConnectOptions, open: Open): Promise<Connection> {
  try {
    return await open(stdioLink(config, env), "legacy");
  } catch (error) {
    if (wantsNewerRevision(error)) return open(stdioLink(config, env), "auto");
    if (codeOf(error) !== "ENOENT" || !/\s/.test(config.command)) throw error;
    throw new Error(`${explain(error)}. "command" names only the program: put its arguments in "args".`);
  }
}

async function connectRemote(config: RemoteConfig, { auth }: ConnectOptions, open: Open): Promise<Connection> {
  const overSse = (): Promise<Connection> => open(sseLink(config, auth), "legacy");
  if (config.type === "sse") return overSse();
  try {
    return await open(httpLink(config, auth), "auto").catch((first) => {
      if (first instanceof SignInNeeded) throw first;
      // Some older servers answer a method that they do not know with a 500, a page or nothing.
      return open(httpLink(config, auth), "legacy").catch((second) => {
        throw wantsNewerRevision(second) ? first : second;
      });
    });
  } catch (error) {
    if (!(error instanceof SdkHttpError && NOT_STREAMABLE.includes(error.status))) throw error;
    return overSse().catch((later) => Promise.reject(later instanceof SignInNeeded ? later : error));
  }
}

function wantsNewerRevision(error: unknown): boolean {
  return (error as { code?: unknown } | undefined)?.code === ProtocolErrorCode.UnsupportedProtocolVersion;
}

/** `fetch` keeps the reason for a failure in its cause. */
export function explain(error: unknown): string {
  const { cause, status } = (error ?? {}) as { cause?: unknown; status?: unknown };
  const detail = typeof status === "number" ? `HTTP ${status}` : cause && (codeOf(cause) ?? messageOf(cause));
  return detail ? `${messageOf(error)} (${detail})` : messageOf(error);
}
