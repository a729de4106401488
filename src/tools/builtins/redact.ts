import type { Secrets } from "../../core/secrets.ts";
import { tailOf } from "../../core/text.ts";

/** Hides secrets in text that comes in pieces, holding back as much as could be the start of one. */
export async function* redactStream(pieces: AsyncIterable<string>, secrets: Secrets): AsyncGenerator<string> {
  let held = "";
  for await (const piece of pieces) {
    const text = secrets.redact(held + piece);
    held = tailOf(text, secrets.values[0]?.length ?? 0);
    yield text.slice(0, text.length - held.length);
  }
  yield held;
}
