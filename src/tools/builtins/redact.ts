import type { Secrets } from "../../core/secrets.ts";
import { tailOf } from "../../core/text.ts";

/** Hides secrets in text that comes in pieces, holding back what could be the start of one. Call it with nothing last. */
export function redactor(secrets: Secrets): (piece?: string) => string {
  let held = "";
  return (piece) => {
    const text = secrets.redact(held + (piece ?? ""));
    held = piece === undefined ? "" : tailOf(text, secrets.values[0]?.length ?? 0);
    while (held !== "" && !secrets.values.some((secret) => secret.startsWith(held))) held = held.slice(1);
    return text.slice(0, text.length - held.length);
  };
}

export async function* redactStream(pieces: AsyncIterable<string>, secrets: Secrets): AsyncGenerator<string> {
  const redact = redactor(secrets);
  for await (const piece of pieces) yield redact(piece);
  yield redact();
}
