import { hash } from "./node.ts";

export function sha256(data: string | Uint8Array, encoding: "hex" | "base64"): string {
  return hash("sha256", data, encoding);
}

/** A short name for a text that gives nothing of it away. */
export function fingerprint(text: string, length = 8): string {
  return sha256(text, "hex").slice(0, length);
}
