// The Host check. A web page can point a name of its own at this machine, but not an address.
import { isIP } from "node:net";
import { HttpError } from "../http/errors.ts";

/** In lower case, without a port or the brackets of IPv6. */
function hostnameOf(host: string): string | undefined {
  if (isIP(host)) return host;
  const url = host.includes("://") ? host : `http://${host}`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$|\.$/g, "") : undefined;
}

export function isLoopback(hostname: string): boolean {
  return hostname === "localhost" || hostname === "::1" || (isIP(hostname) === 4 && hostname.startsWith("127."));
}

export function isWildcard(host: string): boolean {
  return host === "0.0.0.0" || host === "::";
}

/** Gives a function that finds the fault in a `Host` header, if it has one. */
export function hostCheck(boundTo: string, allowed: readonly string[]): (host: string) => HttpError | undefined {
  const names = new Set([boundTo, ...allowed].map(hostnameOf));
  return (host) => {
    const name = /[@/\\]/.test(host) ? undefined : hostnameOf(host);
    if (name && (isLoopback(name) || names.has(name) || (isWildcard(boundTo) && isIP(name)))) return undefined;
    return new HttpError(403, "host_not_allowed", "This host name is not allowed. Add it to gateway.allowedHosts.");
  };
}
