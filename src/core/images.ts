import type { ImagePart } from "./messages.ts";

/** An image is known by its first bytes, in hex, since a provider refuses one whose type is given wrongly. */
const SIGNATURES: readonly [mimeType: string, signature: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

export function imageTypeOf(bytes: Uint8Array): string | undefined {
  const firstBytes = Buffer.from(bytes.subarray(0, 12)).toString("hex");
  return SIGNATURES.find(([, signature]) => signature.test(firstBytes))?.[0];
}

/** `undefined` unless the URL is a base64 `data:` image or a web address. */
export function imagePartOf(url: string): ImagePart | undefined {
  const [header, mimeType] = /^data:(image\/[\w.+-]+);base64,/i.exec(url) ?? [];
  if (header && mimeType) return { type: "image", mimeType: mimeType.toLowerCase(), data: url.slice(header.length) };
  return /^https?:\/\//i.test(url) ? { type: "image", url } : undefined;
}
