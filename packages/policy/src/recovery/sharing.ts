// What one request's failure may mean for other runs. Anything that its own options or content could have caused
// stays with its run, until a request with other content fails in the same way.
import { nextCooldown } from "./cooldown.ts";
import type { Cooldown, Failure, Lessons, Witness } from "./types.ts";

/** The refusal holds only beside another option, or for a prompt of this size. */
const CONDITIONAL =
  /\b(?:when|while|unless|if (?!you)|both|together|simultaneous|incompatible|conflict|combin|exclusive|remaining)|\b(?:with|without|and|in|than) \W?(?:extended |function |streaming)?(?:thinking|reasoning|tool|response_format|json|max_tokens|top_p|temperature)/i;
const BLAMES_VALUE =
  /\bvalue|\bmust\b|should be|invalid (?!request|param|arg|json)|too (?:long|short|many|small|low)|at (?:least|most)|minimum|range|\b(?:required|any|forced?|specific|named)\b/i;
/** With only one value to take, leaving the parameter out changes nothing that was valid. */
const FIXED = /only the default|only [\d.]+ is allowed/i;

/** Whether a lesson holds for every request to the model, and so can change no value that was valid. */
export function isAboutModel({ reason, parameter, message }: Failure, learns: Lessons): boolean {
  // A window that is really a key's allowance.
  if (reason === "rate_limit") return false;
  const changes = Object.values(learns.parameters ?? {});
  const isRefusal =
    reason === "unsupported_parameter" && (learns.thinking || learns.maxOutputTokens || changes.length > 0);
  if (!isRefusal || changes.some((change) => change && "rename" in change)) return true;
  if (CONDITIONAL.test(message)) return false;
  // A thinking lesson is about the one level, and a ceiling lowers only what is above it.
  if (learns.thinking) return parameter?.max !== undefined || !/budget|max_?tokens/i.test(message);
  if (learns.maxOutputTokens || changes.some(Boolean)) return true;
  return FIXED.test(message) || (parameter?.max === undefined && !BLAMES_VALUE.test(message));
}

const NAMES_ACCOUNT = /\bkey\b|api_?key|credential|account|organi[sz]ation|\btoken\b|region|country|location/i;
const NAMES_SIZE = /tokens|\b[io]?tp[md]\b|afford/i;

/** Whether the failure could come from what this one request held, with nothing wrong for any other. */
function mayBeOwnFault({ reason, status, message }: Failure): boolean {
  switch (reason) {
    case "auth":
      // Firewalls and moderation answer 403 too.
      return status === 403 && !NAMES_ACCOUNT.test(message);
    case "billing":
      return NAMES_SIZE.test(message);
    case "model_not_found":
      // A router answers 404 when no endpoint takes this request's images or options.
      return /no (?:endpoints|allowed providers)/i.test(message);
    default:
      return true;
  }
}

/** How long after a cooldown its failures still count as evidence. */
const EVIDENCE_MS = 10 * 60_000;

/** The same session, or the same prompt sent again in another, is no second witness. */
export function bindsWitness({ witness }: Pick<Cooldown, "witness">, other: Witness): boolean {
  return !witness || witness.session === other.session || witness.content === other.content;
}

/** The cooldown after `witness` met one more failure. It names that witness for as long as there is no other. */
export function blame(previous: Cooldown | undefined, failure: Failure, witness: Witness, now: number): Cooldown {
  const isForeign = previous && !bindsWitness(previous, witness);
  const next = nextCooldown(isForeign ? undefined : previous, failure, now);
  if (!mayBeOwnFault(failure)) return next;
  const isRecent = previous && now < previous.until + EVIDENCE_MS;
  const isConfirmed = isRecent && (isForeign ? !previous.disputed : !previous.witness);
  return isConfirmed ? next : { ...next, witness };
}
