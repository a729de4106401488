// The failures that every store words in the same way.
import { KeelsonError } from "../core/errors.ts";
import { JOURNAL_FORMAT } from "./entries.ts";

export function sessionInUse(sessionId: string): KeelsonError {
  return new KeelsonError("store", `Session ${JSON.stringify(sessionId)} is in use. Let its run end, or abort it.`);
}

export function journalClosed(sessionId: string): KeelsonError {
  return new KeelsonError("store", `Session ${JSON.stringify(sessionId)} is closed. Open it again to write to it.`);
}

/** No later try can succeed, so this is not a fault of the store. */
export function newerFormat(where: string, format: number): KeelsonError {
  return new KeelsonError(
    "usage",
    `${where} has journal format ${format}, and this Keelson reads format ${JOURNAL_FORMAT}. ` +
      "It was left as it is: upgrade Keelson to use it.",
  );
}
