// Bedrock streams binary frames, each of which holds one of Anthropic's ordinary events.
import { EventStreamCodec } from "@smithy/eventstream-codec";
import { messageOf } from "../../core/errors.ts";
import { parseJson } from "../../core/json.ts";
import { asObject, asText } from "../response/fields.ts";

/** AWS's own limit is 16 MB of payload. */
const LONGEST_FRAME = 17 * 2 ** 20;
const LENGTH_BYTES = 4;

/** The status that each exception has when it comes before the stream. Any other is a fault of the service. */
const STATUSES = new Map([
  ["throttlingException", 429],
  ["serviceUnavailableException", 503],
  ["modelTimeoutException", 408],
  ["validationException", 400],
]);

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

/** Gives a function from the bytes as they arrive to the server-sent events that they complete. */
export function createUnframer(): (chunk: Uint8Array) => Uint8Array {
  let pending: Uint8Array[] = [];
  let size = 0;
  let needed = LENGTH_BYTES;
  return (chunk) => {
    pending.push(chunk);
    size += chunk.length;
    let events = "";
    if (size >= needed) {
      let rest = Buffer.concat(pending);
      for (needed = neededOf(rest); rest.length >= needed; needed = neededOf(rest)) {
        events += eventOf(rest.subarray(0, needed));
        rest = rest.subarray(needed);
      }
      pending = [rest];
      size = rest.length;
    }
    return Buffer.from(events);
  };
}

function neededOf(bytes: Buffer): number {
  const length = bytes.length < LENGTH_BYTES ? LENGTH_BYTES : bytes.readUInt32BE();
  if (length > LONGEST_FRAME) throw damaged("It is longer than any can be.");
  return length;
}

function eventOf(frame: Uint8Array): string {
  const { headers, body } = decode(frame);
  const header = (name: string): string => asText(headers[name]?.value);
  const payload = asObject(parseJson(Buffer.from(body).toString()));
  if (header(":message-type") === "event") {
    const event = header(":event-type") === "chunk" ? Buffer.from(asText(payload.bytes), "base64").toString() : "";
    return event && `data: ${event.replace(/[\r\n]/g, " ")}\n\n`;
  }
  const code = header(":exception-type") || header(":error-code");
  const message = asText(payload.message ?? payload.Message) || header(":error-message");
  return `event: error\ndata: ${JSON.stringify({ error: { code, message, status: STATUSES.get(code) ?? 500 } })}\n\n`;
}

function decode(frame: Uint8Array): ReturnType<typeof codec.decode> {
  try {
    return codec.decode(frame);
  } catch (error) {
    throw damaged(messageOf(error));
  }
}

const damaged = (how: string): Error => new Error(`Connection error: the stream held a damaged frame. ${how}`);
