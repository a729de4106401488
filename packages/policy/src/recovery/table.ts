import { changeProtocol, meetDemand } from "./demands.ts";
import { dropOldImages } from "./image-rules.ts";
import { sendRefusedPdfAsText, sendSuspectPdfAsText } from "./pdf-rules.ts";
import { askForMissingCall, askForRealCall, askToStopRepeating } from "./reply-rules.ts";
import {
  backOff,
  nextKey,
  nextLargeEnoughModel,
  nextModel,
  nextRound,
  refreshKey,
  retryAtOnce,
  waitAmongOthers,
  waitAtGate,
  waitForKey,
} from "./rerouting-rules.ts";
import {
  changeParameter,
  compact,
  compactToAllowance,
  compactWhenCrowded,
  compactWhenEmptyAgain,
  dropStaleReasoning,
  instructAfter,
  lowerOutput,
  portableHistory,
  removeRefusedImages,
  removeSuspectImages,
} from "./rewriting-rules.ts";
import type { Rule } from "./situation.ts";
import type { Decision, FailureReason } from "./types.ts";

export interface RecoveryRow {
  /** The first that applies and has budget left decides. With none, the run stops. */
  remedies: readonly Rule[];
  /** What is at fault, and so cools down. A model cools only once the run leaves it. */
  blames?: Decision["cools"];
}

const outage: RecoveryRow = { remedies: [backOff, nextModel, nextRound], blames: "model" };

export const RECOVERY_TABLE: Readonly<Record<FailureReason, RecoveryRow>> = {
  rate_limit: {
    remedies: [waitAtGate, nextKey, waitAmongOthers, waitForKey, nextModel, lowerOutput, compactToAllowance, nextRound],
    blames: "key_on_model",
  },
  overloaded: outage,
  server_error: { ...outage, remedies: [changeProtocol, sendRefusedPdfAsText, ...outage.remedies] },
  timeout: outage,
  auth: { remedies: [refreshKey, nextKey, waitForKey, nextModel, nextRound], blames: "key" },
  billing: { remedies: [nextKey, waitForKey, nextModel, nextRound], blames: "key" },
  model_not_found: { remedies: [changeProtocol, sendRefusedPdfAsText, nextModel, nextRound], blames: "model" },
  bad_request: {
    remedies: [
      changeProtocol,
      meetDemand,
      sendRefusedPdfAsText,
      dropOldImages,
      removeRefusedImages,
      sendSuspectPdfAsText,
      nextModel,
      removeSuspectImages,
      nextRound,
    ],
  },
  content_policy: { remedies: [] },
  unsupported_parameter: {
    remedies: [
      changeProtocol,
      meetDemand,
      sendRefusedPdfAsText,
      removeRefusedImages,
      changeParameter,
      sendSuspectPdfAsText,
      nextModel,
      nextRound,
    ],
  },
  bad_history: { remedies: [dropStaleReasoning, sendRefusedPdfAsText, portableHistory, nextModel, nextRound] },
  context_overflow: {
    remedies: [
      sendRefusedPdfAsText,
      removeRefusedImages,
      lowerOutput,
      compact,
      nextLargeEnoughModel,
      sendSuspectPdfAsText,
      nextRound,
    ],
  },
  idle_timeout: { remedies: [compactWhenCrowded, retryAtOnce, nextModel, nextRound], blames: "model" },
  leaked_call: { remedies: [askForRealCall, nextModel, nextRound] },
  missing_call: { remedies: [askForMissingCall, nextModel, nextRound] },
  repetition: { remedies: [askToStopRepeating, nextModel, nextRound] },
  empty_response: {
    remedies: [
      compactWhenEmptyAgain,
      instructAfter("reasoning_only", "after reasoning only, ask for the answer"),
      instructAfter("blank", "after a blank reply, say to go on"),
      instructAfter("no_message", "after no message at all, say to go on"),
      instructAfter("error", "after an error with no output or a broken call, say to try again"),
      nextModel,
      nextRound,
    ],
  },
};
