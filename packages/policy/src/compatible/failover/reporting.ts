import { isFiniteNumber, trimmed } from "../../values.ts";
import type { PromptFailureAction } from "./rotation.ts";

export type PromptErrorPolicy<Reason = string, Level = string> =
  | { kind: "noop" }
  | { kind: "return-error"; errorKind: "role_ordering" | "image_size"; text: string; message: string }
  | Exclude<PromptFailureAction<Reason, Level>, { kind: "unhandled" }>
  | { kind: "throw-original" };

/** Errors that only the user can put right go back to the user. The rest follow `promptFailureAction`. */
export function resolvePromptErrorPolicy<Reason = string, Level = string>(input: {
  hasPromptError: boolean;
  aborted: boolean;
  errorText: string;
  roleAlternationError: boolean;
  imageSizeMaxMb?: number;
  promptFailureAction: PromptFailureAction<Reason, Level>;
}): PromptErrorPolicy<Reason, Level> {
  const { errorText: message, imageSizeMaxMb, promptFailureAction: action } = input;
  if (!input.hasPromptError || input.aborted) return { kind: "noop" };
  if (input.roleAlternationError) {
    const text = "The provider refused the order of the messages. Try again, or start a new session.";
    return { kind: "return-error", errorKind: "role_ordering", text, message };
  }
  if (isFiniteNumber(imageSizeMaxMb)) {
    const text = `An image is over the model's limit of ${imageSizeMaxMb} MB. Send a smaller one.`;
    return { kind: "return-error", errorKind: "image_size", text, message };
  }
  return action.kind === "unhandled" ? { kind: "throw-original" } : action;
}

/** The message and status of the error that hands a run to the next model. */
export function buildAssistantFailoverErrorDetails(input: {
  formattedAssistantErrorText?: string;
  assistantErrorMessage?: string;
  timedOut: boolean;
  rateLimitFailure: boolean;
  billingFailureMessage?: string;
  authFailure: boolean;
  failoverStatus?: number;
  timeoutDetectedFromMessage: boolean;
  timeoutStatus?: number;
}): { message: string; status: number | undefined } {
  const message =
    trimmed(input.formattedAssistantErrorText) ||
    trimmed(input.assistantErrorMessage) ||
    (input.timedOut && "The model request timed out.") ||
    (input.rateLimitFailure && "The model request was rate limited.") ||
    trimmed(input.billingFailureMessage) ||
    (input.authFailure && "The model request was unauthorized.") ||
    "The model request failed.";
  const timeoutStatus = input.timeoutDetectedFromMessage ? (input.timeoutStatus ?? 408) : undefined;
  return { message, status: input.failoverStatus ?? timeoutStatus };
}
