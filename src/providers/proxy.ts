import { isLoopback } from "./base-url.ts";

/** The proxy that the environment names for a URL. Lower-case variables win, as in curl. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const read = (name: string): string => (env[name.toLowerCase()] || env[name] || "").trim();
  const variable = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const proxy = read(variable);
  const exceptions = read("NO_PROXY")
    .toLowerCase()
    .split(/[\s,]+/);
  if (!proxy || isLoopback(url.hostname) || exceptions.some((entry) => covers(entry, url))) return undefined;
  const href = proxy.includes("://") ? proxy : `http://${proxy}`;
  if (/^https?:/i.test(href) && URL.canParse(href)) return new URL(href);
  throw new Error(`${variable} is not an http or https URL. Write it like "http://proxy:3128", or unset it.`);
}

/** An entry of NO_PROXY is `*`, an IPv4 range, or a host with its subdomains and perhaps a port. */
function covers(entry: string, url: URL): boolean {
  if (entry === "*" || `[${entry}]` === url.hostname) return true;
  const [, network, bits] = /^([\d.]+)\/(\d+)$/.exec(entry) ?? [];
  if (network) {
    const block = (address: string): number => Math.floor(ipv4(address) / 2 ** (32 - Number(bits)));
    return block(network) === block(url.hostname);
  }
  const [, host, port] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(entry) ?? [];
  if (!host || (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80")))) return false;
  return url.hostname === host || url.hostname.endsWith(`.${host}`);
}

/** NaN for a name. */
function ipv4(address: string): number {
  return address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
}
