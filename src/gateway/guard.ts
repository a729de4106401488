// Who may talk to the gateway. Host and Origin keep web pages out; the token keeps everyone else out.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { isIP } from "node:net";
import type { GatewaySettings } from "../config/types.ts";
import { HttpError } from "./errors.ts";

const urlOf = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

/** In lower case, without a port or the brackets of IPv6. */
function hostnameOf(host: string): string | undefined {
  if (isIP(host)) return host;
  return urlOf(host.includes("://") ? host : `http://${host}`)?.hostname.replace(/^\[|\]$|\.$/g, "");
}

export function isLoopback(hostname: string): boolean {
  return hostname === "localhost" || hostname === "::1" || (isIP(hostname) === 4 && hostname.startsWith("127."));
}

export function isWildcard(host: string): boolean {
  return host === "0.0.0.0" || host === "::";
}

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

export class Guard {
  readonly #token: Buffer;
  readonly #boundTo: string;
  readonly #hosts: Set<string | undefined>;
  readonly #origins: Set<string>;

  constructor(token: string, boundTo: string, { allowedHosts, corsOrigins }: GatewaySettings) {
    this.#token = digest(token);
    this.#boundTo = boundTo;
    this.#hosts = new Set([boundTo, ...allowedHosts].flatMap((host) => hostnameOf(host) ?? []));
    this.#origins = new Set(corsOrigins.map((origin) => urlOf(origin)?.origin.replace(/^null$/, origin) ?? origin));
  }

  /** A page can point a name of its own at this machine, but not an address. */
  checkHost({ headers }: IncomingMessage): void {
    const name = /[@/\\]/.test(headers.host ?? "") ? undefined : hostnameOf(headers.host ?? "");
    if (name && (isLoopback(name) || this.#hosts.has(name) || (isWildcard(this.#boundTo) && isIP(name)))) return;
    throw new HttpError(403, "host_not_allowed", "This host name is not allowed. Add it to gateway.allowedHosts.");
  }

  /** Gives a configured origin its CORS headers. Returns whether the request was a preflight, which needs no more. */
  checkOrigin({ headers, method }: IncomingMessage, outgoing: ServerResponse): boolean {
    const { origin } = headers;
    if (origin === undefined) return false;
    if (!this.#origins.has(origin) && !this.#origins.has("*")) {
      if (urlOf(origin)?.host === headers.host?.toLowerCase()) return false;
      throw new HttpError(403, "origin_not_allowed", "This origin is not allowed. Add it to gateway.corsOrigins.");
    }
    outgoing.setHeader("access-control-allow-origin", origin);
    outgoing.setHeader("access-control-expose-headers", "*");
    outgoing.setHeader("vary", "Origin");
    if (method !== "OPTIONS") return false;
    outgoing.setHeader("access-control-allow-methods", "GET, POST, DELETE");
    outgoing.setHeader("access-control-allow-headers", headers["access-control-request-headers"] ?? "authorization");
    outgoing.setHeader("access-control-max-age", "600");
    return true;
  }

  /** Digests are compared, so the time taken tells nothing of the token, not even its length. */
  checkToken({ headers }: IncomingMessage): void {
    const given = /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1];
    if (given && timingSafeEqual(digest(given), this.#token)) return;
    const problem = given ? "The token is wrong." : "The request has no token.";
    const cure = 'Send "Authorization: Bearer TOKEN", with $KEELSON_TOKEN or the file "token" in the state folder.';
    throw new HttpError(401, "invalid_api_key", `${problem} ${cure}`, { "www-authenticate": "Bearer" });
  }
}
