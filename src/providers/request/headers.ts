import { quirksOf } from "../presets.ts";
import type { ModelRequest } from "../types.ts";

/** A JSON Web Token, as from Microsoft Entra, or a Google access token. */
const ACCESS_TOKEN = /^(eyJ[\w-]+\.[\w-]+\.|ya29\.)/;

/** The key in the header that the server reads it from. An access token is always a bearer token. */
export function keyHeader({ key, model }: ModelRequest, protocolHeader?: string): Record<string, string> {
  const secret = key?.trim();
  if (!secret) return {};
  const name = protocolHeader ?? quirksOf(model.provider).keyHeader;
  return name && !ACCESS_TOKEN.test(secret) ? { [name]: secret } : { authorization: `Bearer ${secret}` };
}

export function bearerHeader({ key }: ModelRequest): Record<string, string> {
  return key?.trim() ? { authorization: `Bearer ${key.trim()}` } : {};
}

/** Later sets win, whatever the case of their names. */
export function mergeHeaders(...sets: (Record<string, string> | undefined)[]): Record<string, string> {
  const merged: Record<string, string> = {};
  for (const set of sets) for (const name in set) merged[name.toLowerCase()] = String(set[name]);
  return merged;
}
