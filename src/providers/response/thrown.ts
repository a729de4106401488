import type { ProviderError } from "@keelson/policy";
import { codeOf, messageOf } from "../../core/errors.ts";
import { asObject } from "./fields.ts";

/** A network fault, or what a user's function threw, with the status that the vendors' SDKs attach. */
export function thrown(error: unknown): ProviderError {
  const { status, statusCode, cause } = asObject(error);
  const known = status ?? statusCode;
  const body = cause instanceof Error ? `${describe(error)}: ${describe(cause)}` : describe(error);
  return typeof known === "number" ? { status: known, body } : { body };
}

function describe(error: unknown): string {
  // A host with several addresses fails with an error that has no words of its own.
  const first: unknown = error instanceof AggregateError ? (error.errors[0] ?? error) : error;
  const { message } = asObject(first);
  const text = typeof message === "string" && message !== "" ? message : messageOf(first);
  const code = codeOf(first);
  return code && !text.includes(code) ? `${text} (${code})` : text;
}
