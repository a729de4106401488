import type { Agent, ClientRequest } from "node:http";
import { http, https, setMaxListeners, urlToHttpOptions } from "../core/node.ts";
import { onDemand } from "../core/on-demand.ts";
import "../core/bundled.ts";
import { proxyFor } from "./proxy.ts";

const loadProxyAgent = onDemand(() => import("https-proxy-agent"));

/** Starts a request to one URL. Header names are in lower case. */
export type Route = (method: string, headers: Record<string, string>, bodyBytes: number) => ClientRequest;

/** `timeout` closes only idle sockets, before a load balancer is likely to. A server's own hint shortens it. */
const KEEP_ALIVE = { keepAlive: true, timeout: 30_000, maxFreeSockets: 4096 };
const MOST_ROUTES = 256;

/** How each URL is reached, directly or through a proxy, and the pools of sockets that serve them. */
export class Routes {
  readonly #env: NodeJS.ProcessEnv;
  readonly #routes = new Map<string, Route>();
  readonly #agents = new Map<string, Agent>();
  #closing: AbortController | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  to(href: string): Route | Promise<Route> {
    return this.#routes.get(href) ?? this.#add(href);
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
    this.#closing?.abort();
    this.#closing = undefined;
    this.#agents.clear();
    this.#routes.clear();
  }

  async #add(href: string): Promise<Route> {
    const route = await this.#plan(new URL(href));
    if (this.#routes.size >= MOST_ROUTES) this.#routes.clear();
    this.#routes.set(href, route);
    return route;
  }

  async #plan(url: URL): Promise<Route> {
    const proxy = proxyFor(url, this.#env);
    if (!proxy) return this.#direct(url);
    if (url.protocol === "https:") return this.#direct(url, await this.#tunnel(proxy));
    // Plain HTTP is handed to the proxy whole, because most proxies tunnel only to port 443.
    const route = this.#direct(new URL(proxy.origin), undefined, url.origin + url.pathname + url.search);
    const extra = { host: url.host, ...basicAuth("proxy-authorization", proxy), ...basicAuth("authorization", url) };
    return (method, headers, bodyBytes) => route(method, { ...extra, ...headers }, bodyBytes);
  }

  #direct(url: URL, tunnel?: Agent, path = url.pathname + url.search): Route {
    const client = url.protocol === "https:" ? https() : http();
    const agent = tunnel ?? this.#agent(url.protocol, () => new client.Agent(KEEP_ALIVE));
    const { protocol, hostname, port } = urlToHttpOptions(url);
    const defaults = { host: url.host, ...basicAuth("authorization", url) };
    // Node checks and sends a list as it is. Of an object it first makes a table, which lives as long as the request.
    return (method, headers, bodyBytes) => {
      const all: Record<string, string> = Object.assign({}, defaults, headers);
      all["content-length"] = String(bodyBytes);
      const list: string[] = [];
      for (const name in all) list.push(name, all[name] as string);
      // A socket in use needs no timer, which every read would set again.
      return client.request({ protocol, hostname, port, path, agent, method, headers: list, timeout: 0 });
    };
  }

  async #tunnel(proxy: URL): Promise<Agent> {
    const { HttpsProxyAgent } = await loadProxyAgent();
    // A socket that still waits for the proxy's answer belongs to no pool, so only this signal can close it.
    this.#closing ??= new AbortController();
    const { signal } = this.#closing;
    setMaxListeners(0, signal);
    return this.#agent(proxy.href, () => new HttpsProxyAgent(proxy, { ...KEEP_ALIVE, signal }));
  }

  #agent(key: string, create: () => Agent): Agent {
    const agent = this.#agents.get(key) ?? create();
    this.#agents.set(key, agent);
    return agent;
  }
}

function basicAuth(header: string, url: URL): Record<string, string> {
  const { auth } = urlToHttpOptions(url);
  return auth ? { [header]: `Basic ${Buffer.from(auth).toString("base64")}` } : {};
}
