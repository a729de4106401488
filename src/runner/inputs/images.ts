import { KeelsonError } from "../../core/errors.ts";
import { imagePartOf, imageTypeOf } from "../../core/images.ts";
import { isObject } from "../../core/json.ts";
import type { ImagePart } from "../../core/messages.ts";

export function imagePart(image: unknown, index: number): ImagePart {
  const part = readImage(
    image instanceof Uint8Array ? { data: image } : typeof image === "string" ? { url: image } : image,
  );
  if (part) return part;
  throw new KeelsonError(
    "usage",
    `Image ${index + 1} cannot be read. Give the bytes of a PNG, JPEG, GIF or WebP, a data: or https: URL, or { mimeType, data }.`,
  );
}

function readImage(image: unknown): ImagePart | undefined {
  if (!isObject(image)) return undefined;
  const { url, data, mimeType: stated = image.mediaType } = image;
  if (typeof url === "string") return imagePartOf(url.trim());
  const bytes =
    typeof data === "string" ? Buffer.from(data, "base64") : data instanceof Uint8Array ? Buffer.from(data) : undefined;
  const mimeType = bytes && (imageTypeOf(bytes) ?? stated);
  if (!bytes?.length || typeof mimeType !== "string") return undefined;
  return {
    type: "image",
    mimeType,
    data: typeof data === "string" ? data.replace(/\s/g, "") : bytes.toString("base64"),
  };
}
