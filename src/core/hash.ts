import { hash } from "node:crypto";

/** A short name for a text that gives nothing of it away. */
export function fingerprint(text: string, length = 8): string {
  return hash("sha256", text, "hex").slice(0, length);
}
