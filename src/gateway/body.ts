import type { IncomingMessage } from "node:http";
import { decodeText } from "../core/decode.ts";
import { messageOf } from "../core/errors.ts";
import { badRequest, HttpError } from "./errors.ts";

export const DEEPEST_BODY = 64;

/** An empty body is `{}`. The media type is not looked at: `curl -d` sends the wrong one. */
export async function readJson(incoming: IncomingMessage, maxBytes: number): Promise<unknown> {
  const encoding = incoming.headers["content-encoding"] ?? "identity";
  if (encoding !== "identity") throw new HttpError(415, "unsupported_encoding", "Send the body without compression.");
  const text = decodeText(await readBytes(incoming, maxBytes));
  if (!text.trim()) return {};
  if (isTooDeep(text)) throw badRequest(`The body must nest at most ${DEEPEST_BODY} deep.`);
  try {
    return JSON.parse(text);
  } catch (error) {
    const place = / at position \d+/.exec(messageOf(error))?.[0] ?? "";
    throw badRequest(`The body is not valid JSON${place}.`);
  }
}

function readBytes(incoming: IncomingMessage, maxBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void =>
      reject(
        new HttpError(413, "body_too_large", `The body must be at most ${maxBytes} bytes (gateway.maxBodyBytes).`),
      );
    if (Number(incoming.headers["content-length"]) > maxBytes) return refuse();
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxBytes) chunks.push(chunk);
      else if (chunks.splice(0).length > 0 || size === chunk.length) refuse();
    });
    incoming.on("end", () => resolve(Buffer.concat(chunks.splice(0))));
    incoming.on("error", () => reject(badRequest("The connection closed before the body was whole.")));
  });
}

/** Looks at the text, since parsing megabytes of brackets would itself be the harm. */
export function isTooDeep(text: string): boolean {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "]" || char === "}") depth--;
    else if ((char === "[" || char === "{") && ++depth > DEEPEST_BODY) return true;
  }
  return false;
}
