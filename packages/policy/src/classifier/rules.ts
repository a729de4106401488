import type { ClassifiedError } from "./types.ts";
import { RENEWS } from "./vocabulary.ts";

/** What a rule concludes. */
export interface Verdict extends Pick<ClassifiedError, "reason" | "imageRefused" | "malformedCall"> {
  /** Set where waiting does not help although it usually does for this reason. */
  lasting?: boolean;
  /** A finer distinction that has the same remedy, and that the failover reasons keep apart. */
  nuance?: "revoked" | "unavailable" | "session_expired";
}

export interface Rule extends Verdict {
  /** Any one of these is enough. */
  when: readonly RegExp[];
  /** Words that set the rule aside. */
  unless?: RegExp;
  /** The one status that the rule is for. */
  onlyAt?: number;
  /** Statuses that say more than these words do. */
  notAt?: readonly number[];
}

/** Codes that mean one thing, whatever the words and the status. Matched in lower case without separators. */
export const DECISIVE_CODES: readonly Rule[] = [
  {
    reason: "billing",
    when: [
      /^(?:insufficient|notenough)(?:user)?(?:quota|balance|credit|funds)/, // OpenAI, new-api, MiniMax, Novita
      /^billing(?:hardlimitreached|notactive|error|disabled)$/, // OpenAI, Anthropic, Google
      /^(?:credit(?:limit|serror|balanceexhausted)|budgetexceeded|paymentrequired)$/, // Together, LiteLLM
      /^(?:arrearage|accountoverdue(?:error)?|setlimitexceeded|exceededcurrentquotaerror)$/, // DashScope, Volcengine, Moonshot
      /^(?:usagenotincluded|terminalquotaexhausted)$/, // ChatGPT plans, LiteLLM
      /^(?:preconsumetokenquotafailed|allocationquotafreetieronly|1113)$/, // one-api, DashScope, Zhipu
    ],
    // DashScope and SenseNova send insufficient_quota for throttles, and for a plan's weekly allowance.
    unless: new RegExp(String.raw`#token-limit|allocated quota exceeded|\b[tr]pm\b|${RENEWS.source}`),
  },
  {
    reason: "context_overflow",
    when: [
      /^(?:model)?context(?:length|window)?exceeded/, // OpenAI, LiteLLM
      /^(?:exceedcontextsizeerror|modelmaxprompttokensexceeded|tokenslimitreached)$/, // llama.cpp, Copilot, GitHub Models
    ],
  },
  {
    reason: "content_policy",
    when: [
      /^content(?:filter|policy)/, // Azure, OpenAI
      /^(?:responsibleaipolicyviolation|moderationblocked|prohibitedcontent|cyberpolicy|safety|blocklist|refusal)$/,
      /datainspectionfailed|sensitive(?:words|content)detected/, // DashScope, new-api, Volcengine
    ],
  },
  {
    reason: "empty_response",
    malformedCall: true,
    when: [/^(?:toolusefailed|outputparsefailed|jsonvalidatefailed|malformedfunctioncall|unexpectedtoolcall)$/], // Groq, Gemini
  },
  {
    reason: "bad_history",
    when: [/^(?:invalidencryptedcontent|thinkingsignatureinvalid|invalidrequestmessageorder)$/],
  }, // OpenAI, Mistral
  {
    reason: "bad_request",
    imageRefused: true,
    when: [/^(?:invalidimage|invalidbase64|image(?:parseerror|toolarge|toosmall|filetoolarge)|unsupportedimage)/], // OpenAI
  },
  { reason: "auth", nuance: "revoked", when: [/^(?:invalidapikey|apikeyinvalid|accountdeactivated)$/] },
  { reason: "rate_limit", when: [/^usagelimitreached$/] }, // ChatGPT plans
];

/** Codes that gateways also put on errors of other kinds, so they count only when the words say nothing. */
export const BROAD_CODES: readonly Rule[] = [
  { reason: "billing", when: [/billing|overdue|arrear|balance(?!r)|credit|subscriptionexpired/] },
  {
    reason: "rate_limit",
    when: [
      /ratelimit|throttl|toomanyrequests|resourceexhausted|quotaexceeded|limitrequests|^modelcooldown$/,
      /^(?:130[2348]|1310)$/, // Zhipu
    ],
  },
  {
    reason: "model_not_found",
    when: [
      /(?:model|deployment|endpoint)(?:not(?:found|supported|available|open|running)|decommissioned)|^notfound/, // Azure, Groq
      /(?:unknown|invalid|unsupported|unavailable|apifor)model/, // GitHub Models, Copilot
    ],
  },
  { reason: "auth", nuance: "revoked", when: [/^permissionerror$/] }, // Anthropic
  {
    reason: "auth",
    when: [
      /authenticat|unauthori[sz]ed|^permission|accessdenied|^forbidden|expiredtoken|tokenexpired|^auth(?:error|unav)/,
    ],
  },
  { reason: "overloaded", when: [/overloaded|capacity|^modelnotready|^slowdown$|^1305$/] },
  { reason: "overloaded", nuance: "unavailable", when: [/^(?:service|upstream)?unavailable/] },
  {
    reason: "context_overflow",
    when: [/(?:request|payload|context|prompt|input)too(?:large|long)|contentlengthexceeds|^1261$/],
  },
  { reason: "content_policy", when: [/censor|moderation|sensitive|guardrail|policyviolation|^1301$/] }, // StepFun, Zhipu
  { reason: "unsupported_parameter", when: [/^(?:unsupported|unknown)(?:parameter|value)$/] },
  { reason: "timeout", when: [/timeout|timedout|deadlineexceeded/] },
];

/** MiniMax reports failures with status 200 and a number of its own, which other providers use for other things. */
export const MINIMAX_CODES: readonly Rule[] = [
  { reason: "rate_limit", when: [/^(?:1002|1039|2045|2056)$/] },
  { reason: "auth", when: [/^(?:1004|2049)$/] },
  { reason: "billing", when: [/^1008$/] },
  { reason: "content_policy", when: [/^102[67]$/] },
  { reason: "bad_request", when: [/^(?:1042|2013)$/] },
];

/** Codes that say no more than a status does, for errors that come without one. */
export const STATUS_CODES: readonly Rule[] = [
  {
    reason: "bad_request",
    when: [/^(?:invalid(?:request|argument|param|prompt)|badrequest|validation|failedprecondition)/],
  },
  { reason: "server_error", when: [/^(?:internal|servererror|apierror)/] },
];

const STATUSES: Readonly<Record<number, Verdict>> = {
  401: { reason: "auth" },
  403: { reason: "auth" },
  404: { reason: "model_not_found" },
  408: { reason: "timeout" },
  409: { reason: "server_error" }, // a lock timeout at OpenAI and Anthropic, whose clients retry it
  413: { reason: "context_overflow" },
  424: { reason: "server_error" }, // Bedrock: the model behind it failed
  429: { reason: "rate_limit" },
  451: { reason: "content_policy" }, // StepFun, SiliconFlow
  498: { reason: "overloaded" }, // Groq: no flex capacity
  499: { reason: "timeout" },
  503: { reason: "overloaded", nuance: "unavailable" },
  504: { reason: "timeout" },
  522: { reason: "timeout" }, // Cloudflare
  524: { reason: "timeout" },
  529: { reason: "overloaded" },
};

export const verdictOfStatus = (status: number): Verdict =>
  STATUSES[status] ?? { reason: status < 500 ? "bad_request" : "server_error" };
