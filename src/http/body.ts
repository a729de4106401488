import { decodeText } from "../core/decode.ts";
import { messageOf } from "../core/errors.ts";
import { badRequest, HttpError } from "./errors.ts";

export const DEEPEST_BODY = 64;

/** An empty body is `{}`. The media type is not looked at: `curl -d` sends the wrong one. */
export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const encoding = request.headers.get("content-encoding") ?? "identity";
  if (encoding !== "identity") throw new HttpError(415, "unsupported_encoding", "Send the body without compression.");
  const text = decodeText(await readBytes(request, maxBytes));
  if (!text.trim()) return {};
  if (isTooDeep(text)) throw badRequest(`The body must nest at most ${DEEPEST_BODY} deep.`);
  try {
    return JSON.parse(text);
  } catch (error) {
    const place = / at position \d+/.exec(messageOf(error))?.[0] ?? "";
    throw badRequest(`The body is not valid JSON${place}.`);
  }
}

async function readBytes({ headers, body }: Request, maxBytes: number): Promise<Buffer> {
  const tooLarge = (): HttpError =>
    new HttpError(413, "body_too_large", `The body must be at most ${maxBytes} bytes (gateway.maxBodyBytes).`);
  if (Number(headers.get("content-length")) > maxBytes) throw tooLarge();
  const chunks: Uint8Array[] = [];
  const reader = body?.getReader();
  for (let size = 0; size <= maxBytes; size += chunks.at(-1)?.length ?? 0) {
    const chunk = await reader?.read().catch(() => {
      throw badRequest("The connection closed before the body was whole.");
    });
    if (!chunk || chunk.done) return Buffer.concat(chunks);
    chunks.push(chunk.value);
  }
  throw tooLarge();
}

/** Looks at the text, since parsing megabytes of brackets would itself be the harm. */
export function isTooDeep(text: string): boolean {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if (char === "]" || char === "}") depth--;
    else if ((char === "[" || char === "{") && ++depth > DEEPEST_BODY) return true;
  }
  return false;
}

/** Most of a body is inside strings, which `indexOf` crosses far faster than a loop. */
function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text[before] === "\\") before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}
