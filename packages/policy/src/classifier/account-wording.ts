import type { Rule } from "./rules.ts";
import { ALLOWANCE, CREDENTIAL, LAPSED, MONEY, near, PLAN, REJECTED, RENEWS, SPENT } from "./vocabulary.ts";

const ANYTHING = /^/;

/** Wording about money and allowances. The first rule that matches wins. */
export const ACCOUNT_WORDING: readonly Rule[] = [
  // OpenRouter's moderation adds that no credits were charged.
  {
    reason: "content_policy",
    when: [/(?:flagged|moderation).{0,300}(?:no credits?|not (?:been |be )?(?:charged|billed))/],
  },
  {
    // Subscriptions answer 402 for an allowance that comes back by itself.
    reason: "rate_limit",
    onlyAt: 402,
    when: [
      /rate[ _]limit|too many requests|usage limit|tokens per (?:minute|day)/,
      /(?:daily|weekly|monthly|organi[sz]ation|workspace)\b.{0,30}(?:spend limit|limit.{0,40}reset)/,
      /(?:organi[sz]ation|workspace) limit (?:\w+ )?exceeded/,
    ],
    unless: /credit|balance|insufficient|top[ -]?up|hard limit|\b(?:plan|subscription)\b/,
  },
  // OpenRouter's "Prompt tokens limit exceeded: 36163 > 29652" reads like an overflow, and is a lack of credit.
  { reason: "billing", onlyAt: 402, when: [ANYTHING] },
  {
    // A throttle that names its period is one, even if it goes on to sell credit.
    reason: "rate_limit",
    when: [
      /(?:tokens?|requests?)[ -]per[ -](?:min|sec|hour|day)|\b(?:[io]?tpm|tpd|rpm|rpd|qps|qpm)\b/, // OpenAI, Groq
      /free-models-per-|quota exceeded for (?:quota )?metric/, // OpenRouter, Gemini
      /#token-limit|allocated quota exceeded/, // DashScope
      /(?:daily|weekly|hourly|session) (?:\w+ )?(?:usage|spend(?:ing)?) limit/,
      /rate limit (?:exceeded|reached).{0,200}(?:increase|higher|unlock)/,
    ],
  },
  {
    // So is an allowance that says when it is back: Kimi's and Alibaba's plans.
    reason: "rate_limit",
    when: [RENEWS],
    unless: /credit|spend|budget|insufficient balance|余额/,
  },
  {
    reason: "billing",
    when: [
      near(MONEY, SPENT, 40), // DeepSeek, Anthropic, xAI, Hugging Face, Zhipu, one-api
      near(MONEY, /\b(?:no|any|zero|negative|positive|below|low|expired|requires?|required)\b/, 24), // OpenRouter
      near(/\bquota\b/, /insufficient|not enough|\bno\b/, 16), // new-api, Copilot
      /credit balance|欠费|预扣费/,
      /(?:spend(?:ing)?|credit|billing|hard|cost)[ -](?:limit|cap\b|alert)/, // Fireworks, Together, Gemini, Groq
      /specified (?:workspace )?api usage limits|extra usage/, // Anthropic
      /key limit exceeded|can only afford/, // OpenRouter
      /budget (?:has been |limit )?(?:exceeded|exhausted)|(?:exceeded|crossed) ?(?:\w{1,12} ?)?budget/, // LiteLLM
      /requires billing|enable billing|billing (?:account|is|has)\b.{0,60}(?:disabled|not |closed|delinquent)/, // Google
      /account is not active|payment[ _](?:required|instrument)/, // OpenAI, Bedrock, Vercel
      /overdue|arrear|in good standing|(?:unpaid|past) invoice|past due/, // DashScope
      /(?:requires?|needs?|not have) an? (?:\w+ ){0,3}(?:subscription|paid plan)|plan does not (?:yet )?include/, // Ollama, xAI, Zhipu
      /free (?:tier|quota|trial)(?: of the model)? (?:has been |is )?exhausted|set inference limit/, // DashScope, Volcengine
    ],
  },
  {
    // An invitation to pay is about money, unless it is tacked on to a throttle.
    reason: "billing",
    when: [
      near(MONEY, /\b(?:purchase|buy|add)\b/, 24), // xAI, Together
      near(PLAN, LAPSED, 24), // Zhipu, Volcengine
      /\brecharge\b|\btop[ -]?up\b|充值|payment method|credit card|plans & billing/, // Moonshot, Vercel
      /key with a higher \w+ limit|\bpaid (?:account|users|plan)/, // OpenRouter
    ],
    unless: /rate[ -]limit|free usage|daily|频繁|限流/,
  },
  {
    // OpenAI's words for no credit. Gemini uses the same words for a throttle, and links to its own docs.
    reason: "billing",
    when: [/exceeded your current quota.{0,40}billing/],
    unless: /google|gemini|resource.?exhausted|retry in/,
  },
  {
    reason: "rate_limit",
    when: [
      /(?<!not )\brate[ -]limited/, // the limit is the cause, whatever demand it is blamed on
      /service tier capacity/, // Mistral's limit for a tier
    ],
  },
  {
    reason: "overloaded",
    when: [
      /overload|(?:high|heavy|peak) (?:demand|load|traffic)/, // Anthropic, Gemini, Cerebras, Azure
      /(?:server|service|system|engine|model)s? (?:\w+ ){0,3}busy|queue is full|server cluster/, // SiliconFlow, Ollama
      /\b(?:no|over|at|out of|insufficient|maximum) capacity|capacity (?:temporarily )?exceeded/, // Gemini, Groq
      /unavailable.{0,60}capacity|degraded function/, // NVIDIA sends the second with a 400
      /^loading model|model(?: \S+)? is (?:currently |still )?(?:loading|warming|not ready)/, // llama.cpp, Hugging Face
      /no available (?:slot|server|worker)|no instances available/, // Chutes
      /负载(?:已饱和|过高|较高)|繁忙|过载|[访问请求]量[过较]大|拥挤|算力(?:不足|紧张)/, // one-api, Zhipu, MiniMax
    ],
  },
  {
    reason: "rate_limit",
    when: [
      /rate[ _-]?limit|too many (?:\w+ )?requests|throttl|限流/,
      /too many tokens, please (?:wait|try)/, // Bedrock
      /cooling down|model_cooldown|no deployments available/, // CLIProxyAPI, LiteLLM
    ],
  },
];

/** Looser words for a throttle, which an overflow, a refused parameter or a busy server can use too. */
export const ALLOWANCE_WORDING: readonly Rule[] = [
  {
    reason: "rate_limit",
    notAt: [503, 529],
    when: [
      near(ALLOWANCE, SPENT, 40), // Gemini, ModelScope, new-api
      /(?:usage|request) limit|hit your limit|limit will reset|使用上限|请求数限制|次数.{0,6}(?:上限|限制)/, // Ollama, ChatGPT, Zhipu
      /(?:hourly|daily|weekly|monthly|session|\d-hour) (?:\w+ ){0,2}(?:limit|quota|allocation)/, // Cloudflare
      near(/\b(?:requests?|rate|calls?)\b/, /too (?:frequent|quickly|fast|often)/, 24), // DashScope
      /concurrency|concurrent requests|too many connections|slow down|high-frequency|频率|频繁|并发|速率/, // Zhipu, Bedrock, MiMo
      /resource.{0,10}exhausted|exhausted your capacity/, // Google
    ],
    unless: /tool use concurrency|memory usage/,
  },
];

/** Wording about the key or the account's standing. A bad key is a 400 at Gemini and xAI. */
export const KEY_WORDING: readonly Rule[] = [
  {
    reason: "auth",
    nuance: "revoked",
    when: [
      /api[ _-]?key (?:\w+ ){0,3}(?:revoked|invalid|deactivated|deleted|leaked)|invalid_api_key/, // Gemini
      /\bkey (?:\w+ ){0,2}(?:disabled|revoked|blocked)|could not validate credentials/, // LiteLLM
      // Anthropic "This organization has been disabled", Groq "Organization has been restricted".
      /(?:organi[sz]ation|account|workspace)(?: \S+){0,3} (?:disabled|deactivated|suspended|banned|blocked|restricted)/,
      /access (?:was |has been )?terminated|not allowed for this organi[sz]ation|封禁|已被禁用/, // OpenAI, Moonshot
    ],
  },
  {
    reason: "auth",
    when: [
      /\b(?:invalid|missing|bad|no) (?:\w+ )?(?:api[ _-]?key|credential|auth(?:\b|ent|oriz))/,
      near(CREDENTIAL, REJECTED, 30), // Gemini, Cohere, one-api
      /invalid_grant|token refresh failed/, // OAuth
      /\btoken (?:(?:is|has|was|been|included in the request) )*(?:invalid|not valid|expired|revoked)/,
      /(?:pass|provide) an? (?:valid )?api key/,
      /(?:location|country|region|territory) (?:is )?not supported|unsupported countries/, // Gemini, OpenAI, Bedrock
      /only authorized for use with|not authorized to|operation not allowed|permission \S+ denied on/, // Anthropic, AWS, Vertex
      /authentication (?:failed|fails|required|error)|re-?authenticate|missing scopes?|noautherror/,
      /(?:身份验证|鉴权|认证)失败|无权(?:访问|使用)|未授权|实名认证/, // one-api, Zhipu
    ],
  },
];
