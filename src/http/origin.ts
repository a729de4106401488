// Keeps other sites' pages out, since a browser sends cookies, and reaches loopback, on their behalf.
import { HttpError } from "./errors.ts";

const urlOf = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

/** Refuses a foreign origin, and gives a configured one its CORS headers. */
export function corsHeaders({ headers, method, url }: Request, allowed: readonly string[]): Record<string, string> {
  const origin = headers.get("origin");
  if (origin === null) return {};
  const origins = allowed.map((each) => urlOf(each)?.origin.replace(/^null$/, each) ?? each);
  if (!origins.includes(origin) && !origins.includes("*")) {
    if (urlOf(origin)?.host === (headers.get("host")?.toLowerCase() ?? new URL(url).host)) return {};
    throw new HttpError(403, "origin_not_allowed", "This origin is not allowed. Add it to gateway.corsOrigins.");
  }
  const preflight = method === "OPTIONS" && {
    "access-control-allow-methods": "GET, POST, DELETE",
    "access-control-allow-headers": headers.get("access-control-request-headers") ?? "authorization",
    "access-control-max-age": "600",
  };
  return { "access-control-allow-origin": origin, "access-control-expose-headers": "*", vary: "Origin", ...preflight };
}
