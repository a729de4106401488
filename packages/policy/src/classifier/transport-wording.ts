import type { Rule } from "./rules.ts";

/** Faults of the network or the machine, whose words can look like anything ("certificate has expired"). */
export const MACHINE_WORDING: readonly Rule[] = [
  {
    reason: "server_error",
    lasting: true,
    when: [
      /certificate (?:has expired|verif|is not|signed by|chain|revoked)|(?:issuer|first|ssl|tls) certificate/, // OpenSSL
      /self[- _]signed|\bcert_|_cert(?:\b|_)|leaf_signature|certs altnames/, // Node's codes
    ],
  },
  {
    reason: "timeout",
    when: [
      /\be(?:conn(?:reset|refused|aborted)|(?:socket)?timedout|notfound|ai_again|pipe|net(?:unreach|reset|down))\b/,
      /\behostunreach\b|\bund_err_|socket hang up|fetch failed|other side closed|premature close/, // Node, undici
      /connection reset|broken pipe|context deadline exceeded/, // gateways written in Go
    ],
  },
  { reason: "server_error", when: [/out of memory|(?:error loading|(?:failed|unable) to load) model/] }, // local servers
];

/** A passing fault, which some servers report with a 400. */
export const FAULT_WORDING: readonly Rule[] = [
  {
    reason: "timeout",
    when: [
      /timed out|(?:request|gateway|upstream|read|idle) time-?out|deadline (?:exceeded|expired)|超时/,
      /(?:connection|network|socket)[ _](?:\w+ ){0,2}(?:error|failed|closed|refused|lost|aborted|disconnected)|网络(?:错误|异常)/,
      /stream (?:\w+ )?(?:ended|closed|disconnected|interrupted|cut|terminated)|unexpected eof/,
    ],
  },
  {
    reason: "overloaded",
    nuance: "unavailable",
    when: [
      /(?:service|temporarily|currently)[ _]unavailable|no healthy upstream/,
      /(?:暂时?|临时|当前|服务)(?:不可用|无法(?:使用|访问|处理|响应|提供))|稍[后候]再?(?:重试|试|尝试)/, // relays
    ],
  },
  {
    reason: "server_error",
    when: [
      /internal (?:server |service )?error|server had an error|bad gateway|内部错误|系统异常/,
      /unexpected error (?:during|occurred)/,
      /model (?:has )?crashed|model (?:is )?unloaded/,
    ],
  },
];

/** Single words, which decide only when there is no status to say more. */
export const BARE_WORDING: readonly Rule[] = [
  {
    reason: "timeout",
    when: [/time-?out|^terminated$|without sending (?:any )?chunks|reason: (?:abort|error)/],
  },
  { reason: "empty_response", when: [/empty (?:response|completion)|no (?:candidates|choices)/] },
  { reason: "rate_limit", when: [/(?<![\w.,-])429(?![\w-]|[.,]\d| tokens)/] },
  { reason: "bad_request", when: [/string should match pattern|invalid request format/] },
  {
    reason: "auth",
    when: [
      /unauthori[sz]ed|forbidden|(?:access|permission) denied|insufficient permission|authenticat|invalid token/,
      /(?<![\w.,-])40[13](?![\w-]|[.,]\d| tokens)/,
    ],
  },
];
