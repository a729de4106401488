import type { Rule } from "./rules.ts";

/** Faults on the way to the provider, whose words can look like anything ("certificate has expired"). */
export const NETWORK_WORDING: readonly Rule[] = [
  {
    reason: "server_error",
    lasting: true,
    when: [
      /certificate (?:has expired|verif|is not|signed by|chain)|self[- _]signed|(?:issuer|first|ssl|tls) certificate|\bcert_|_cert\b|leaf_signature|certs altnames/,
    ],
  },
  {
    reason: "timeout",
    when: [
      /\b(?:econn(?:reset|refused|aborted)|e(?:socket)?timedout|enotfound|eai_again|epipe|enet(?:unreach|reset|down)|ehostunreach|und_err_\w+)\b/, // Node
      /socket hang up|fetch failed|other side closed|premature close|connection reset|broken pipe/,
    ],
  },
];

/** Everyday words that decide only when no status blames the request. */
export const LOOSE_WORDING: readonly Rule[] = [
  {
    reason: "timeout",
    when: [
      /time[- ]?out|timed out|deadline (?:exceeded|expired)|超时/,
      /(?:connection|network|socket)[ _](?:\w+ ){0,2}(?:error|failed|closed|refused|lost|aborted|disconnected)|^terminated$|unexpected eof/,
      /stream (?:\w+ )?(?:ended|closed|disconnected|interrupted|cut)|without sending (?:any )?chunks|reason: (?:abort|error)/,
    ],
  },
  { reason: "overloaded", when: [/(?:service|temporarily|currently) unavailable|no healthy upstream/] },
  { reason: "server_error", when: [/internal (?:server )?error|server had an error|bad gateway/] },
  { reason: "empty_response", when: [/empty (?:response|completion)|no (?:candidates|choices)/] },
];

/** A bare sentence about access, with no status to say more. */
export const DENIAL_WORDING: readonly Rule[] = [
  {
    reason: "auth",
    when: [
      /unauthori[sz]ed|forbidden|(?:access|permission)[ _](?:denied|error)|insufficient permission|authenticat|not allowed for this organi/,
    ],
  },
];
