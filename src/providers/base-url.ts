import type { Api } from "./types.ts";

/** The last part of each protocol's URL, which people often paste along with the base. */
const ENDPOINTS: [Api, RegExp][] = [
  ["openai-chat", /\/chat\/completions$/],
  ["openai-responses", /\/responses$/],
  ["anthropic", /\/messages$/],
  ["gemini", /\/models\/[^/]+:(streamG|g)enerateContent$/],
];

export function isLoopback(hostname: string): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f\w\w:\w+\])\.?$/.test(hostname);
}

/** Reads an address as people paste it: in quotes, with stray spaces, or with no scheme. */
export function parseAddress(text: string): URL | undefined {
  const bare = text.replace(/^[\s"'<\u200b]+|[\s"'>\u200b]+$/g, "");
  const hasScheme = bare.includes("://");
  const href = hasScheme ? bare : `http://${bare}`;
  if (/^https?:?\/(?!\/)|^https?\/\//i.test(bare) || !URL.canParse(href)) return undefined;
  const url = new URL(href);
  if (!hasScheme && (!url.port || url.port === "443") && !isLoopback(url.hostname)) url.protocol = "https:";
  return /^https?:$/.test(url.protocol) ? url : undefined;
}

/** The protocol whose endpoint the URL ends in. Azure's older URLs, one for each deployment, have no Responses. */
export function apiOfEndpoint(url: URL): Api | undefined {
  const named = ENDPOINTS.find(([, endpoint]) => endpoint.test(pathOf(url)))?.[0];
  return named ?? (/\/openai\/deployments\//.test(url.pathname) ? "openai-chat" : undefined);
}

/** The URL up to its version segment, with its query. `usualPath` is the preset's. */
export function baseUrlOf(url: URL, api: Api, usualPath = ""): string {
  const base = new URL(url);
  base.pathname = basePath(pathOf(url), api, usualPath);
  base.hash = "";
  return base.href;
}

/** `path` goes before the base URL's query, and `query` after it. */
export function endpointUrl(baseUrl: string, path: string, query?: string): string {
  if (!query && !baseUrl.includes("?") && !baseUrl.endsWith("/")) return baseUrl + path;
  const at = baseUrl.includes("?") ? baseUrl.indexOf("?") : baseUrl.length;
  const given = baseUrl.slice(at + 1).split("&");
  const search = [...new Set([...given, query])].filter(Boolean).join("&");
  return `${baseUrl.slice(0, at).replace(/\/$/, "")}${path}${search && `?${search}`}`;
}

function pathOf(url: URL): string {
  return url.pathname.replace(/\/+/g, "/").replace(/\/$/, "");
}

function basePath(path: string, api: Api, usualPath: string): string {
  // A whole endpoint leaves no doubt, so it is also the way to name a server that has no version segment.
  for (const [, endpoint] of ENDPOINTS) if (endpoint.test(path)) return path.replace(endpoint, "");
  if (usualPath.startsWith(`${path}/`)) return usualPath;
  // Gateways put a version of their own early in the path, and Anthropic's follows it all the same.
  const versioned = api === "anthropic" ? /\/v\d\w*$/ : /\/v\d\w*(\/|$)|\/deployments\//;
  if (versioned.test(path)) return path.replace(/\/models$/, "");
  return `${path}/${api === "gemini" ? "v1beta" : "v1"}`;
}
