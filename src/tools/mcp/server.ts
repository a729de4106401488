import { type CallToolResult, type Tool as McpTool, ProtocolError, SdkHttpError } from "@modelcontextprotocol/client";
import type { JsonObject } from "../../core/json.ts";
import type { McpServerConfig } from "../types.ts";
import { ANSWER_LOST, type Connection, connect, explain, START_TIMEOUT_MS } from "./connection.ts";

/** The loop times each call and aborts it, so the client's own timer must never fire first. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** A configured server, started again whenever a call finds it dead. */
export class McpServer {
  #connection: Promise<Connection> | undefined;
  readonly #leaving = new Set<Promise<unknown>>();
  readonly #closed = new AbortController();
  readonly name: string;
  readonly config: McpServerConfig;
  readonly #env: NodeJS.ProcessEnv;

  constructor(name: string, config: McpServerConfig, env: NodeJS.ProcessEnv) {
    this.name = name;
    this.config = config;
    this.#env = env;
  }

  /** The client walks through every page of the list. */
  async listTools(): Promise<McpTool[]> {
    const { client } = await this.#connect();
    if (!client.getServerCapabilities()?.tools) return [];
    return (await client.listTools(undefined, { timeout: START_TIMEOUT_MS })).tools;
  }

  /** A call that may have reached the tool is never sent again. */
  async call(tool: string, args: JsonObject, signal: AbortSignal, mayRenewSession = true): Promise<CallToolResult> {
    const connection = this.#connect();
    const { client } = await connection.catch((error) => {
      throw new Error(`The call was not made: the MCP server "${this.name}" could not be started. ${explain(error)}`);
    });
    try {
      // `callTool` would turn a finished call into a failure if its result strayed from the output schema.
      const params = { name: tool, arguments: args };
      return await client.request({ method: "tools/call", params }, { signal, timeout: NO_TIMEOUT_MS });
    } catch (error) {
      const isAnswer = error instanceof ProtocolError && error.code !== ANSWER_LOST;
      if (isAnswer || signal.aborted) throw error;
      if (mayRenewSession && isUnknownSession(error)) {
        this.#drop(connection);
        return this.call(tool, args, signal, false);
      }
      throw new Error(
        `The MCP server "${this.name}" failed during the call: ${explain(error)}. The outcome is unknown, ` +
          "so check whether it took effect before you repeat it. The next call connects to the server again.",
      );
    }
  }

  async close(): Promise<void> {
    this.#closed.abort(new Error("The runner is closed."));
    if (this.#connection) this.#drop(this.#connection);
    await Promise.all(this.#leaving);
  }

  #connect(): Promise<Connection> {
    if (this.#closed.signal.aborted) return Promise.reject(this.#closed.signal.reason);
    if (this.#connection) return this.#connection;
    const connection = connect(this.config, this.#env, this.#closed.signal);
    const drop = (): void => this.#drop(connection);
    connection.then(({ client }) => Object.assign(client, { onclose: drop }), drop);
    this.#connection = connection;
    return connection;
  }

  #drop(connection: Promise<Connection>): void {
    if (this.#connection !== connection) return;
    this.#connection = undefined;
    const forget = (): boolean => this.#leaving.delete(leaving);
    const leaving: Promise<boolean> = connection.then(({ close }) => close()).then(forget, forget);
    this.#leaving.add(leaving);
  }
}

/** A server that has restarted turns the request away unread: with 404 as the protocol says, or often with 400. */
function isUnknownSession(error: unknown): boolean {
  if (!(error instanceof SdkHttpError)) return false;
  return error.status === 404 || (error.status === 400 && /session|not initialized/i.test(error.message));
}
