import type { Rule } from "./rules.ts";

const ANYTHING = /^/;

/** Wording about money and allowances. The first rule that matches wins. */
export const ACCOUNT_WORDING: readonly Rule[] = [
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
    reason: "billing",
    when: [
      // DeepSeek "Insufficient Balance", Venice "Insufficient USD or Diem balance", Anthropic "balance is too low".
      /(?:insufficient|not (?:have )?enough|no remaining|negative|positive) (?:\w+ ){0,3}(?:balance|credit|funds|quota)/,
      /(?:balance|credits?|funds|wallet) (?:\w+ ){0,3}(?:too low|insufficient|depleted|exhausted|used up|expired|run out)/,
      /(?:balance|quota) (?:is )?(?:not enough|insufficient|zero|negative|below|low)|credit balance/, // one-api
      /(?:out of|used all|exhausted|depleted|have any|\bno) (?:\w+ ){0,3}(?:credits|funds)/, // xAI, Hugging Face
      /(?:requires?|purchase|buy|add) (?:more )?(?:credits|funds|balance)|monthly included credits/, // OpenRouter
      /(?:spend(?:ing)?|credit|billing|hard|cost)[ -](?:limit|cap\b|alert)/, // Fireworks, Together, Gemini, Groq
      /specified (?:workspace )?api usage limits|extra usage|plans & billing/, // Anthropic
      /key limit exceeded|key with a higher \w+ limit|can only afford|upgrade to a paid account/, // OpenRouter
      /budget (?:has been |limit )?(?:exceeded|exhausted)|(?:exceeded|crossed) ?(?:\w{1,12} ?)?budget/, // LiteLLM
      /requires billing|enable billing|billing (?:account|is|has)\b.{0,60}(?:disabled|not |closed|delinquent)/, // Google
      /account is not active|payment[ _](?:required|method|instrument)|credit card/, // OpenAI, Bedrock, Vercel
      /overdue|arrear|in good standing|(?:unpaid|past) invoice|past due|\brecharge\b|\btop[ -]?up\b/, // DashScope
      /(?:subscription|plan|package|trial) (?:has |is )?(?:expired|ended)/, // Zhipu, Volcengine
      /(?:requires?|needs?|not have) an? (?:\w+ ){0,3}(?:subscription|paid plan)|plan does not (?:yet )?include/, // Ollama, xAI, Zhipu
      /free (?:tier|quota|trial)(?: of the model)? (?:has been |is )?exhausted|set inference limit/, // DashScope, Volcengine
      /(?:余额|额度|积分|点数)(?:不足|过低|已?用[尽完]|已?耗尽)|欠费|充值|预扣费|(?:套餐|订阅)已?[到过]期/, // Zhipu, one-api
    ],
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
      /上游负载已饱和/, // one-api puts this in place of whatever an upstream 429 said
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
      /负载(?:已饱和|过高|较高)|繁忙|过载|访问量过大|拥挤/, // Zhipu, MiniMax
    ],
  },
  {
    reason: "rate_limit",
    when: [
      /rate[ _-]?limit|too many (?:\w+ )?(?:requests|connections)|throttl|request limit/,
      /requests? (?:\w+ ){0,2}too (?:frequent|quickly|fast)|high concurrency|concurrent requests/, // DashScope, Zhipu
      /too many tokens, please (?:wait|try)/, // Bedrock
      /usage limit|hit your limit|limit will reset/, // Ollama, ChatGPT, Zhipu
      /(?:hourly|daily|weekly|monthly|session|concurrency|\d-hour) (?:\w+ ){0,2}(?:limit|quota|allocation)/, // Cloudflare
      /quota (?:\w+ ){0,2}(?:exceeded|exhausted|reached)|exceeded (?:\w+ ){0,3}quota/,
      /resource.{0,10}exhausted|exhausted your capacity/, // Google
      /cooling down|model_cooldown|no deployments available/, // CLIProxyAPI, LiteLLM
      /频率|频繁|限流|并发|速率|使用上限|请求数限制|次数.{0,6}(?:上限|限制|限额)/, // Zhipu, new-api
    ],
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
      /\b(?:invalid|incorrect|missing|wrong|bad|no|expired) (?:\w+ )?(?:x-)?(?:api[ _-]?key|credential|auth(?:\b|ent|oriz))/,
      /(?:invalid|expired) (?:access|api|bearer|oauth|auth|refresh) token|invalid_grant|token refresh failed/, // Cohere
      /(?:api[ _-]?key|\btoken|credentials?) (?:(?:is|has|was|been|included in the request) )*(?:invalid|not valid|expired|revoked)/,
      /api[ _-]?key (?:is )?(?:not found|not set|missing|required)|provide an api key|(?:pass|provide) a valid api key/,
      /(?:location|country|region|territory) (?:is )?not supported|unsupported countries/, // Gemini, OpenAI, Bedrock
      /only authorized for use with|not authorized to perform|permission \S+ denied on/, // Anthropic, AWS, Vertex
      /authentication (?:failed|fails|required|error)|re-?authenticate|missing scopes?|noautherror/,
      /无效的?令牌|令牌.{0,6}(?:无效|过期|不可用|不正确)|(?:身份验证|鉴权|认证)失败|无权访问|密钥.{0,4}(?:无效|错误)/, // one-api, Zhipu
    ],
  },
];
