import { hashOf } from "../scheduler/stored/idempotency.ts";
import { badRequest, HttpError } from "./errors.ts";
import type { Call } from "./route.ts";

const LONGEST_KEY = 255;
const MOST_REMEMBERED = 10_000;

export const KEY_HEADER = {
  "Idempotency-Key": "The same key and body give the same run. The same key and another body give 409.",
};

/** OpenAI's clients repeat a failed request by default. The loop has done the retrying, and may have run tools. */
export const NO_RETRY = { "x-should-retry": "false" };

export function keyOf({ header }: Call): string | undefined {
  const key = header("idempotency-key");
  if (key && key.length > LONGEST_KEY) throw badRequest(`Idempotency-Key must be at most ${LONGEST_KEY} characters.`);
  return key;
}

/** Whether one of OpenAI's clients is sending the request again by itself, as it does after a timeout. */
export function isRetry({ header }: Call): boolean {
  return Number(header("x-stainless-retry-count")) > 0;
}

/** The latest requests that started a server tool and left no journal to say so. */
export class ToolStarts {
  readonly #hashes = new Set<string>();

  add(body: unknown): void {
    const hash = hashOf(body);
    this.#hashes.delete(hash);
    const [oldest] = this.#hashes.add(hash);
    if (oldest && this.#hashes.size > MOST_REMEMBERED) this.#hashes.delete(oldest);
  }

  refuseRetry(call: Call): void {
    if (!isRetry(call) || !this.#hashes.has(hashOf(call.body))) return;
    const message =
      "An earlier try of this request started a tool, so it is not run again. Raise the client's timeout, or send an Idempotency-Key, with which a retry gets the first try's answer.";
    throw new HttpError(409, "already_started", message, NO_RETRY);
  }
}
