// The console's built files. They hold no data, so they need no token.
import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { HttpError } from "../http/errors.ts";

export const CONSOLE_DIR = fileURLToPath(new URL("web", import.meta.url));

export const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "font-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

const MEDIA_TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".ico": "image/x-icon",
  ".woff2": "font/woff2",
};

/** Plain names only, none of which starts with a dot, so a path cannot leave the folder. */
const PLAIN_PATH = /^(\/[\w-][\w.-]*)+$/;

/** `undefined` when the path is not one of the console's files. */
export async function consoleFile(folder: string, { method, url }: Request): Promise<Response | undefined> {
  if (method !== "GET" && method !== "HEAD") return undefined;
  const path = new URL(url).pathname;
  const name = path === "/" ? "/index.html" : path;
  const type = PLAIN_PATH.test(name) && MEDIA_TYPES[extname(name)];
  const bytes = type && (await readFile(join(folder, name)).catch(() => undefined));
  if (!type || !bytes) {
    if (path === "/") throw new HttpError(404, "not_found", 'The console is not built. Run "npm run build".');
    return undefined;
  }
  // The build puts a hash of the content in each asset's name.
  const lifetime = name.startsWith("/assets/") ? "public, max-age=31536000, immutable" : "no-cache";
  return new Response(bytes, { headers: { "content-type": type, "cache-control": lifetime } });
}
