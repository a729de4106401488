import type { Rule } from "./rules.ts";

/** Wording about money, allowances and keys. The first rule that matches wins. */
export const ACCOUNT_WORDING: readonly Rule[] = [
  {
    // A throttle that names its period is one even if it goes on to sell credit.
    reason: "rate_limit",
    when: [
      /(?:tokens?|requests?)[ -]per[ -](?:min|sec|hour|day)|\b(?:[io]?tpm|tpd|rpm|rpd|qps|qpm)\b/, // OpenAI, Groq, Cerebras
      /free-models-per-|quota exceeded for (?:quota )?metric/, // OpenRouter, Gemini
      /#token-limit|allocated quota exceeded/, // DashScope
      /(?:daily|weekly|hourly) (?:\w+ )?(?:usage|spend(?:ing)?) limit/,
    ],
  },
  {
    reason: "billing",
    when: [
      /(?:insufficient|not enough|not have enough|no remaining|negative|lacks?) (?:\w+ ){0,2}(?:balance|credits?|funds|quota)/, // DeepSeek
      /(?:balance|credits?|funds) (?:\w+ ){0,3}(?:too low|insufficient|depleted|exhausted|used up|not enough|expired|run out)/, // Anthropic, Gemini
      /(?:out of|used all(?: available| your)?|(?:requires?|purchase|buy|add) more|(?:have|has) (?:no|any)|no) (?:\w+ )?(?:credits|funds)/, // xAI, OpenRouter
      /(?:exceeded|depleted) your monthly included credits/, // Hugging Face
      /(?:spend(?:ing)?|credit|billing|hard) (?:limit|cap)|specified (?:workspace )?api usage limits/, // Fireworks, Together, Anthropic
      /key limit exceeded|key with a higher \w+ limit|can only afford/, // OpenRouter
      /budget (?:has been |limit )?exceeded|exceeded ?(?:\w+ )?budget/, // LiteLLM
      /requires billing|enable billing|billing (?:account|is|has)\b.{0,60}(?:disabled|not |closed|delinquent)|account is not active/, // Google, OpenAI
      /payment (?:required|method|instrument)|overdue|arrear|in good standing|(?:unpaid|past) invoices|\brecharge\b|\btop[ -]?up\b/,
      /extra usage|(?:subscription|plan|package|trial) (?:has |is )?expired|free tier of the model has been exhausted/,
      /(?:余额|额度|积分|点数)(?:不足|已?用[尽完]|已?耗尽)|欠费|充值|预扣费|套餐已到期/, // Zhipu, one-api
    ],
  },
  {
    // OpenAI's words for no credit. Gemini uses the same words for a throttle, and links to its own docs.
    reason: "billing",
    when: [/exceeded your current quota/],
    unless: /google|gemini|resource.?exhausted|retry in/,
  },
  {
    reason: "overloaded",
    when: [
      /overload|high (?:demand|load|traffic)|heavy load|(?:server|service|system|engine|model)s? (?:is |are )?(?:too |currently )?busy/,
      /(?:no|over|at|out of|insufficient|maximum) capacity|capacity (?:temporarily )?exceeded/, // Gemini, Groq, Cloudflare
      /loading model|model is (?:currently |still )?(?:loading|warming)|not ready|no available (?:slot|server|worker)/, // llama.cpp, Hugging Face
      /负载(?:已饱和|过高|较高)|繁忙|过载|访问量过大|拥挤/, // one-api, Zhipu, MiniMax
    ],
    unless: /service tier capacity/,
  },
  {
    reason: "rate_limit",
    when: [
      /rate[ _-]?limit|too many (?:\w+ )?(?:requests|connections)|throttl|requests? (?:\w+ )?too (?:frequent|quickly|fast)/,
      /too many tokens, please wait/, // Bedrock
      /usage limit|(?:hourly|daily|weekly|monthly|session|concurrency|\d-hour) (?:\w+ ){0,2}(?:limit|quota|allocation)|hit your limit/,
      /quota (?:\w+ ){0,2}(?:exceeded|exhausted|reached)|exceeded (?:\w+ ){0,3}quota|resource.{0,10}exhausted|exhausted your capacity/, // Google
      /service tier capacity|cooling down|model_cooldown/, // Mistral, CLIProxyAPI
      /频率|频繁|限流|并发|速率|使用上限|请求数限制|次数.{0,6}(?:上限|限制|限额)/, // Zhipu, new-api
    ],
  },
];

export const KEY_WORDING: readonly Rule[] = [
  {
    reason: "auth",
    when: [
      /(?:invalid|incorrect|missing|wrong|bad|no|expired) (?:\w+ )?(?:x-)?(?:api[ _-]?key|credentials?|authentication|authorization)/,
      /(?:invalid|expired) (?:access |bearer |oauth |auth )?token\b(?! (?:id|count|limit))/,
      /(?:\bkey|apikey|\btoken|credentials?)(?: \w+){0,7} (?:invalid|not valid|expired|revoked|disabled|deactivated|deleted|leaked|blocked)/,
      /api[ _-]?key (?:is )?(?:not found|missing|required)|provide an api key|could not validate credentials|token refresh failed/,
      /(?:organization|account|workspace|project|consumer)(?: \S+)? (?:has been|is|was) (?:disabled|deactivated|suspended|banned|blocked)/,
      /(?:location|country|region|territory) (?:is )?not supported|unsupported countries|only authorized for use with/, // Gemini, OpenAI, Anthropic
      /authentication (?:failed|fails|required|error)|re-?authenticate|missing scopes?/,
      /无效的?令牌|令牌.{0,6}(?:无效|过期|不可用|不正确)|(?:身份验证|鉴权|认证)失败|密钥.{0,4}(?:无效|错误)|封禁/,
    ],
  },
];
