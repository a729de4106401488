import type { Rule } from "./rules.ts";

/** Wording about what was sent or what the model wrote. The first rule that matches wins. */
export const REQUEST_WORDING: readonly Rule[] = [
  {
    reason: "content_policy",
    when: [
      /content (?:management |filtering |moderation |safety )?(?:polic|filter)|usage (?:polic|guidelines)/, // Azure, Anthropic, OpenAI, xAI
      /(?:was|been|is) flagged|flagged (?:as|by|for)|requires moderation|safety (?:system|reasons|filter|check|polic)/, // OpenRouter
      /(?:inappropriate|sensitive|unsafe|prohibited|harmful)[ _](?:content|words?|information)|(?:input|output) new_sensitive/, // DashScope, MiniMax
      /content exists risk|considered high risk|blocked (?:due to|by|for) (?:\w+ )?(?:safety|guardrail|moderation)|violated guardrail/, // DeepSeek, Moonshot
      /敏感|违规|不安全|不合规|内容审核|违禁/,
    ],
  },
  {
    reason: "empty_response",
    malformedCall: true,
    when: [
      /failed to call a function|tool call validation failed|failed_generation|but model (?:called|did not call) a tool/, // Groq
      /(?:error parsing|failed to parse) tool call|malformed[ _]function[ _]call/, // Ollama, llama.cpp, Gemini
      /model produced invalid sequence|model (?:generated|produced) (?:an )?(?:invalid|malformed) (?:tool|function)/, // Bedrock
    ],
  },
  {
    reason: "bad_request",
    imageRefused: true,
    when: [
      /(?:invalid|unsupported|corrupt(?:ed)?|too many) (?:base64 |input )?image|unknown variant image_url/, // OpenAI, DeepSeek
      /(?:not|unable to|failed to|cannot|error while|timeout while) (?:process|decode|load|read|download|fetch|identify)(?:ing)? (?:\w+ ){0,2}image/,
      /(?:not|doesnt|that) support (?:\w+ )?(?:image|vision|multi-?modal)|not a (?:multi-?modal|vision|vlm)|image_url is only supported/,
      /\bimages?(?:_url)?\b[^|]{0,60}(?:exceed|too (?:large|big|small)|not (?:supported|valid|enabled|match)|is invalid|cannot be empty|media_type)/, // Anthropic
      /at most \d+ image|required for image input|图[片像].{0,12}(?:错误|过大|失败|不支持)|不支持.{0,6}图[片像]/,
    ],
  },
  {
    reason: "context_overflow",
    when: [
      /max(?:imum)? (?:context|prompt|input|model|sequence) (?:length|size|window)/, // OpenAI, xAI, vLLM
      /(?:exceed|longer than|larger than|greater than|reached|over|beyond)[^|]{0,60}context[ _](?:length|window|size|limit)/, // Anthropic, llama.cpp
      /context[ _]?(?:length|window|size|limit)[^|]{0,30}(?:exceed|overflow|full|too small)|context overflow|overflows/,
      /(?:prompt|input|context|conversation|messages|request|history)(?: \w+){0,2} too (?:long|large)/, // Anthropic, Bedrock, Ollama
      /(?:input|prompt|total|message) (?:\w+ ){0,2}(?:tokens?|length)\b[^|]{0,60}(?:exceed|longer than)|prompt exceeds/, // Gemini, Copilot
      /exceed(?:s|ed)? (?:\w+ ){0,2}(?:model|input|message) tokens?|exceed(?:s|ed)? (?:the )?(?:max_seq_len|max_model_len|token limit)/, // Moonshot, Volcengine
      /reduce the length|too many (?:input |total text )?(?:tokens|bytes)|input token count is \d+/, // Groq, Cohere, Vertex
      /inputs tokens \+ max_new_tokens|inputs must have less than|range of (?:input|prompt) length/, // TGI, DashScope
      /(?:entity|payload|body) too large|payload size exceeds|request exceeds the maximum (?:allowed )?(?:size|number of bytes)/,
      /max_tokens must be at least 1, got -|n_keep.{0,20}n_ctx/, // vLLM, LM Studio
      /(?:上下文|输入|prompt|提示词|文本|消息).{0,16}(?:超长|过长|太长|超[过出限])|超[过出].{0,12}(?:上下文|最大长度|长度限制)/,
    ],
    // Groq names the context window while it refuses max_tokens.
    unless: /maximum value for max_\w+ is less than/,
  },
  {
    // A tool's schema is at fault, which no change of parameter or history mends.
    reason: "bad_request",
    when: [
      /invalid (?:json )?schema|input_schema|function_?declarations|tools[.[]\d+\]?\.(?:function\.|custom\.)?(?:parameters|name)|tool names must be unique/,
    ],
  },
  {
    reason: "bad_history",
    when: [
      /tool_?(?:use|result)(?:_?ids?|\.\w+| ids?| blocks?)|tool[ _]call[ _]?ids?\b|tool_calls\b(?<!parallel_tool_calls)|\bcall_id\b/, // Anthropic, OpenAI, Mistral
      /no tool (?:call|output) found|role:? tool|tool (?:messages?|results?|responses?)\b|tool call (?:result|and result)/,
      /function[ _]?(?:response|call)[ .](?:turn|parts|name)|number of function calls|invalid (?:function|tool call) arguments|function\.arguments/, // Gemini
      /thought[ _]?signature|signature[^|]{0,30}thinking|thinking\.signature|thinking blocks?|redacted_thinking|encrypted content/,
      /reasoning_(?:content|details)|without its required|item with id|duplicate item|input\[\d+\]\.(?:id|status|summary|name)/, // DeepSeek, Responses
      /must alternate|alternat(?:e|ing) (?:between|user|roles)|unexpected role|expected last role|(?:successive|consecutive) (?:user|assistant)/,
      /(?:first|last|final) message must|must (?:start|end|begin) with (?:a |the )?user|assistant (?:message )?prefill|system message must be/,
      /(?:content|text|parts|message)[^|]{0,60}(?:non-empty|non-whitespace|(?:not|cannot) be empty|is (?:blank|empty)|trailing whitespace)/,
      /must have (?:either content|a text parameter)|at least one parts field|messages ?参数非法|messages parameter is illegal/,
    ],
  },
];

export const MODEL_WORDING: readonly Rule[] = [
  {
    reason: "model_not_found",
    when: [
      /(?:unknown|invalid|unsupported|no such|incorrect) model(?! (?:reference|output|response))|not a valid model|model identifier is invalid/,
      /\b(?:models?|deployment)\b[^|]{0,140}(?:not found|not exist|doesnt exist|decommissioned|deprecated|retired|no longer|end of (?:its )?life)/,
      /\bmodel(?: \S+)? (?:is )?not (?:supported|available|loaded)|(?:not|dont) have access to (?:the )?model|model_not_found|no models? loaded/,
      /no endpoints (?:found|available)|no allowed providers|on-demand throughput|non-serverless model|not a chat model/, // OpenRouter, Bedrock, Together
      /no available channel|无可用渠道|模型.{0,40}(?:不存在|已下线)|不支持.{0,4}模型/, // one-api
    ],
  },
];
