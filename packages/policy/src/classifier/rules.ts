import type { ClassifiedError, ProviderErrorReason } from "./types.ts";

/** What a rule concludes. */
export interface Verdict extends Pick<ClassifiedError, "reason" | "imageRefused" | "malformedCall"> {
  /** Set where waiting does not help although it usually does for this reason. */
  lasting?: boolean;
}

export interface Rule extends Verdict {
  /** Any one of these is enough. */
  when: readonly RegExp[];
  /** Words that set the rule aside. */
  unless?: RegExp;
}

/** Codes that mean one thing, whatever the words and the status. Matched in lower case without separators. */
export const DECISIVE_CODES: readonly Rule[] = [
  {
    reason: "billing",
    when: [
      /^insufficient(?:user)?(?:quota|balance|credits?|funds)/, // OpenAI, new-api, MiniMax
      /^billing(?:hardlimitreached|notactive|error|disabled)$/, // OpenAI, Anthropic, Google
      /^(?:credit(?:limit|serror|balanceexhausted)|budgetexceeded|paymentrequired)$/, // Together, LiteLLM
      /^(?:arrearage|accountoverdue(?:error)?|exceededcurrentquotaerror)$/, // DashScope, Volcengine, Moonshot
      /^(?:preconsumetokenquotafailed|allocationquotafreetieronly|1113)$/, // one-api, DashScope, Zhipu
    ],
    // DashScope sends insufficient_quota for its tokens-per-minute throttle.
    unless: /#token-limit|allocated quota exceeded/,
  },
  {
    reason: "context_overflow",
    when: [
      /^(?:model)?context(?:length|window)exceeded/, // OpenAI, LiteLLM
      /^(?:exceedcontextsizeerror|modelmaxprompttokensexceeded|tokenslimitreached)$/, // llama.cpp, Copilot, GitHub Models
    ],
  },
  {
    reason: "content_policy",
    when: [
      /^content(?:filter|policy)/, // Azure, OpenAI
      /^(?:responsibleaipolicyviolation|moderationblocked|prohibitedcontent|cyberpolicy|safety|blocklist)$/,
      /datainspectionfailed|sensitive(?:words|content)detected/, // DashScope, new-api, Volcengine
    ],
  },
  {
    reason: "empty_response",
    malformedCall: true,
    when: [/^(?:toolusefailed|outputparsefailed|malformedfunctioncall|unexpectedtoolcall)$/], // Groq, Gemini
  },
  { reason: "bad_history", when: [/^(?:invalidencryptedcontent|invalidrequestmessageorder)$/] }, // OpenAI, Mistral
  {
    reason: "bad_request",
    imageRefused: true,
    when: [/^(?:invalidimage|invalidbase64|image(?:parseerror|toolarge|toosmall|filetoolarge)|unsupportedimage)/], // OpenAI
  },
  { reason: "auth", when: [/^(?:invalidapikey|apikey(?:invalid|expired)|accountdeactivated|tokenexpired)$/] },
  { reason: "rate_limit", when: [/^usagelimitreached$/] }, // ChatGPT plans
];

/** Codes that gateways also put on errors of other kinds, so they count only when the words say nothing. */
export const BROAD_CODES: readonly Rule[] = [
  {
    reason: "rate_limit",
    when: [
      /ratelimit|throttl|toomanyrequests|resourceexhausted|quotaexceeded|limitrequests|^modelcooldown$/,
      /^130[2-48]$/,
    ],
  },
  { reason: "overloaded", when: [/overloaded|unavailable(?:error|exception)?$|capacity|^modelnotready|^slowdown$/] },
  {
    reason: "auth",
    when: [
      /authenticat|unauthori[sz]ed|^permission|accessdenied|^forbidden|expiredtoken|unrecognizedclient|^autherror/,
    ],
  },
  {
    reason: "model_not_found",
    when: [
      /(?:model|deployment|endpoint)(?:notfound|notsupported|notavailable|decommissioned|notopen)|(?:unknown|invalid|unsupported|unavailable)model|^notfound/,
    ],
  },
  { reason: "context_overflow", when: [/^(?:request|payload)toolarge$/] },
  { reason: "unsupported_parameter", when: [/^(?:unsupported|unknown)(?:parameter|value)$/] },
  {
    reason: "timeout",
    when: [/timeout|timedout|deadlineexceeded|^econn|^epipe$|^enotfound$|^eaiagain$|^e(?:net|host)|^underr/],
  },
];

/** Codes that say no more than a status does, for errors that come without one. */
export const STATUS_CODES: readonly Rule[] = [
  {
    reason: "bad_request",
    when: [/^(?:invalid(?:request|argument|param|prompt)|badrequest|validation|failedprecondition)/],
  },
  { reason: "server_error", when: [/^(?:internal|servererror|apierror)/] },
];

const STATUSES: Readonly<Record<number, ProviderErrorReason>> = {
  401: "auth",
  402: "billing",
  403: "auth",
  404: "model_not_found",
  408: "timeout",
  409: "server_error", // a lock timeout at OpenAI and Anthropic, whose clients retry it
  413: "context_overflow",
  424: "server_error", // Bedrock: the model behind it failed
  429: "rate_limit",
  498: "overloaded", // Groq: no flex capacity
  499: "timeout",
  503: "overloaded",
  504: "timeout",
  522: "timeout", // Cloudflare
  524: "timeout",
  529: "overloaded",
};

export const reasonOfStatus = (status: number): ProviderErrorReason =>
  STATUSES[status] ?? (status < 500 ? "bad_request" : "server_error");
