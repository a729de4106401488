import { classifyProviderError, type Failure, type ProviderError } from "@keelson/policy";
import type { Run } from "../run.ts";

export function classify({ session, settings }: Run, error: ProviderError): Failure {
  // Redacted before the classifier shortens it, which could leave half a key.
  const body = typeof error.body === "string" ? settings.secrets.redact(error.body) : error.body;
  return classifyProviderError({ now: session.wallClock.now(), ...error, body });
}
