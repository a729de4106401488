import {
  type Client,
  InsufficientScopeError,
  type McpSubscription,
  ProtocolError,
  SdkHttpError,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import type { McpServerConfig } from "../types.ts";
import { type Connection, type ConnectOptions, connect, explain, START_TIMEOUT_MS } from "./connection.ts";
import { ANSWER_LOST } from "./links.ts";
import { SignInNeeded } from "./oauth/tokens.ts";

/** The loop times each call and aborts it, so the client's own timer must never fire first. */
export const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** A configured server, started again whenever a request finds it dead. */
export class McpServer {
  /** Its lists may differ from those last read. */
  hasChanged = false;
  #connection: Promise<Connection> | undefined;
  readonly #watched = new WeakSet<Client>();
  readonly #leaving = new Set<Promise<unknown>>();
  readonly #closed = new AbortController();

  constructor(
    readonly name: string,
    readonly config: McpServerConfig,
    private readonly options: Omit<ConnectOptions, "signal">,
  ) {}

  /** Reads the server's lists with `read`. A change from now on sets `hasChanged`. */
  list<Lists>(read: (client: Client, options: { timeout: number }) => Promise<Lists>): Promise<Lists> {
    const options = { timeout: this.config.startTimeoutMs ?? START_TIMEOUT_MS };
    return this.#inSession(async (connection) => {
      const { client } = await connection;
      await this.#watch(client, options);
      this.hasChanged = false;
      return read(client, options);
    });
  }

  /** A request that may have reached the server is never sent again. Errors are worded for the model. */
  async call<Result>(signal: AbortSignal, send: (client: Client) => Promise<Result>): Promise<Result> {
    let wasSent = false;
    try {
      return await this.#inSession(async (connection) => {
        wasSent = false;
        const { client } = await connection;
        wasSent = true;
        return send(client);
      });
    } catch (error) {
      throw signal.aborted ? error : this.#failure(error, wasSent);
    }
  }

  async close(): Promise<void> {
    this.#closed.abort(new Error("The runner is closed."));
    if (this.#connection) this.#drop(this.#connection);
    await Promise.all(this.#leaving);
  }

  #failure(error: unknown, wasSent: boolean): unknown {
    const server = `MCP server "${this.name}"`;
    if (!wasSent) return new Error(`The call was not made: the ${server} could not be started. ${explain(error)}`);
    if (error instanceof SignInNeeded) return new Error(`The call was not made. ${error.message}`);
    if (error instanceof InsufficientScopeError) {
      const cure = `Add it to mcpServers.${this.name}.oauth.scope, and sign in again.`;
      return new Error(`The call was not made: the ${server} wants the scope "${error.requiredScope ?? ""}". ${cure}`);
    }
    if (error instanceof UrlElicitationRequiredError) {
      const pages = error.elicitations.map(({ message, url }) => `\n- ${message} ${url}`).join("");
      return new Error(`The ${server} needs the user to visit a page first. Ask them to, and then call again.${pages}`);
    }
    if (error instanceof ProtocolError && error.code !== ANSWER_LOST) return error;
    return new Error(
      `The ${server} failed during the call: ${explain(error)}. The outcome is unknown, ` +
        "so check whether it took effect before you repeat it. The next call connects to the server again.",
    );
  }

  async #inSession<Result>(use: (connection: Promise<Connection>) => Promise<Result>): Promise<Result> {
    const connection = this.#connect();
    try {
      return await use(connection);
    } catch (error) {
      if (!isUnknownSession(error)) throw error;
      this.#drop(connection);
      return use(this.#connect());
    }
  }

  /** Since 2026-07-28 a server tells of changes only on a stream that the client opens. */
  async #watch(client: Client, options: { timeout: number }): Promise<void> {
    if (this.#watched.has(client)) return;
    this.#watched.add(client);
    const changed = (): void => {
      this.hasChanged = true;
    };
    client.setNotificationHandler("notifications/tools/list_changed", changed);
    client.setNotificationHandler("notifications/resources/list_changed", changed);
    const { tools, resources } = client.getServerCapabilities() ?? {};
    if (client.getProtocolEra() !== "modern" || !(tools?.listChanged || resources?.listChanged)) return;
    const filter = { toolsListChanged: tools?.listChanged, resourcesListChanged: resources?.listChanged };
    const stream: McpSubscription | undefined = await client.listen(filter, options).catch(() => undefined);
    void stream?.closed.then(() => {
      this.#watched.delete(client);
      changed();
    });
  }

  #connect(): Promise<Connection> {
    if (this.#closed.signal.aborted) return Promise.reject(this.#closed.signal.reason);
    if (this.#connection) return this.#connection;
    const connection = connect(this.config, { ...this.options, signal: this.#closed.signal });
    const drop = (): void => this.#drop(connection);
    connection.then(({ client }) => {
      client.onclose = drop;
      this.hasChanged = true;
    }, drop);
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
