// The caps and waits of the recovery table.
import type { RetryBudgets } from "@keelson/policy";
import * as is from "./shape.ts";

const amount = (description: string): is.Shape => is.about(description, is.integer(0));

export const retries = is.object<RetryBudgets>(() => ({
  maxWaitMs: amount("The longest wait for a rate limit. A longer one sends the run to the next model."),
  maxWaitWithFallbackMs: amount("The longest wait for a rate limit while a fallback is ready."),
  maxOutageMs: amount("How long a run keeps trying while every model is down."),
  backoffMs: amount("The first wait after a failure. It doubles each time."),
  rateLimitBackoffMs: amount("The first wait after a rate limit that states none. It doubles each time."),
  maxBackoffMs: amount("The longest that those waits grow."),
  rateLimitWaits: amount("Waits for a rate-limited key."),
  transientRetries: amount("Retries after an overload, a server error or a cut connection."),
  idleRetries: amount("Retries after a model has gone silent."),
  idleCompactions: amount("Compactions after a model has gone silent on a large prompt."),
  idleBreaker: amount("Silences in a row, across all keys and models, that stop the run."),
  overflowCompactions: amount("Compactions after a prompt did not fit."),
  outputReductions: amount("Times that the room for the reply is lowered to make a request fit."),
  parameterChanges: amount("Changes to parameters that the provider refuses."),
  imageRemovals: amount("Times that refused images are replaced with a note."),
  imageDrops: amount("Times that the oldest images are dropped from a request with too many."),
  keyRefreshes: amount("New tokens fetched from a key that is a function."),
  reasoningOnlyRetries: amount("Retries after a reply that holds only reasoning."),
  blankRetries: amount("Retries after a blank reply."),
  noMessageRetries: amount("Retries after a reply with no message."),
  emptyErrorRetries: amount("Retries after an error with no output, or a broken call."),
  leakedCallRetries: amount("Retries after a tool call that was written as text."),
  missingCallRetries: amount("Retries after a reply that claims a call and holds none."),
  repetitionRetries: amount("Retries after a reply that repeats itself."),
  announcementRetries: amount("Times that the model is told to do what it has only announced."),
  toolReminders: amount("Reminders to a model that says it cannot reach files."),
  continuations: amount("Requests for the rest of an answer that the output limit cut."),
  outputRetries: amount("Retries after an answer that does not fit outputSchema."),
  summaryRetries: amount("Retries of a compaction's summary, for each model."),
  toolLoopWarning: amount("Repeats of the same calls and results at which the model is warned."),
  toolLoopStop: amount("Repeats at which the run stops."),
  compactionLoopStop: amount("Repeats right after a compaction at which the run stops."),
  maxCrashes: amount("Times that a stored run may take its worker down without getting further."),
  maxAttempts: is.about("Failed attempts in a row. null scales with the number of keys.", is.orNull(is.integer(1))),
}));
