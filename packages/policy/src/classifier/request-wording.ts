import type { Rule } from "./rules.ts";
import { ABSENT, MODEL, near } from "./vocabulary.ts";

/** Wording about what was sent or what the model wrote. The first rule that matches wins. */
export const REQUEST_WORDING: readonly Rule[] = [
  {
    reason: "content_policy",
    notAt: [429], // Zhipu's throttle cites its "Fair Usage Policy"
    when: [
      /content[ _](?:management |filtering |moderation |safety )?(?:polic|filter|moderation)(?! service)/, // Azure, Anthropic
      /usage (?:polic|guidelines)|(?:was|been|is) flagged|flagged (?:as|by|for)|requires moderation|moderation (?:filter|block)/, // OpenAI, xAI
      /safety[ _](?:system|reasons|filter|check|polic|mitigation)|violated guardrail|guardrail intervened/, // LiteLLM, Bedrock
      /(?:inappropriate|sensitive|unsafe|prohibited|harmful)[ _](?:content|words?|information)/, // DashScope, Zhipu
      /content exists risk|considered high risk|new_sensitive/, // DeepSeek, Moonshot, MiniMax
      /(?:blocked|rejected|refused) (?:due to|by|for) (?:\w+ ){0,2}(?:safety|guardrail|moderation|recitation)/,
      /contains (?:text|content|words) that (?:is|are) not allowed/,
      /敏感|违规|不安全|不合规|内容审核|违禁|审核不通过|法律法规|内容.{0,12}(?:风险|拦截)/,
    ],
    // A ban for past requests is about the account.
    unless:
      /access (?:was |has been )?terminated|(?:account|organization) (?:\w+ ){0,2}(?:suspended|disabled|banned)|封禁/,
  },
  {
    reason: "empty_response",
    malformedCall: true,
    when: [
      /failed to call a function|tool call validation failed|but model (?:called|did not call) a tool/, // Groq
      /(?:error parsing|failed to parse) tool call(?! arguments as json)|malformed[ _](?:function[ _]call|tool[ _]use)/, // Ollama, Gemini
      /model produced invalid sequence|model response did not respect the required format/, // Bedrock, Databricks
      /model (?:generated|produced) (?:an? )?(?:invalid|malformed) (?:tool|function)/,
    ],
  },
  {
    reason: "bad_request",
    imageRefused: true,
    when: [
      /(?:invalid|unsupported|corrupt(?:ed)?|too many|a valid) (?:base64 |input )?image|variant image_url/, // OpenAI, DeepSeek
      /(?:not|unable to|failed to|while) (?:process|decod|load|read|download|fetch|identify)\w* (?:\w+ ){0,2}image/,
      /(?:not|doesnt|that) support (?:\w+ )?(?:image|vision|multi-?modal)/, // Ollama, OpenRouter
      /not a (?:multi-?modal|vision|vlm)|image_url is only supported|required for image input|at most \d+ image/, // vLLM
      // Anthropic "image exceeds 5 MB maximum". The hyphens keep out model names.
      /(?<![\w-])images?(?:_url)?(?![\w-])[^|]{0,60}(?:exceed|too (?:large|big|small)|not (?:support|valid|enabled|match))/,
      /content\.type ?参数非法/, // Zhipu, when a text model is sent an image
      /\bimage\.source\b|图[片像].{0,12}(?:错误|过大|失败|不支持)|不支持.{0,6}图[片像]/,
    ],
    unless: /tokens of image and text/, // Volcengine's overflow
  },
  {
    reason: "context_overflow",
    when: [
      /max(?:imum)? (?:context|prompt|input|model|sequence) (?:length|size|window)/, // OpenAI, xAI, vLLM
      /(?:exceed|(?:long|larg|great)er than|reached|beyond)[^|]{0,60}context[ _](?:length|window|size|limit)/, // Anthropic
      /context[ _]?(?:length|window|size|limit)[^|]{0,30}(?:exceed|overflow|full|too small)/, // llama.cpp, MiniMax
      /context[ _](?:the )?overflow|n_keep.{0,20}n_ctx/, // LM Studio
      /(?:prompt|input|context|conversation|history)(?: \w+){0,2} too (?:long|large|big)/, // Anthropic, Bedrock, Ollama
      /inputs tokens \+ max_new_tokens|inputs must have less than|range of (?:input|prompt) length/, // TGI, DashScope
      /max_tokens must be at least 1, got -/, // vLLM, when the prompt leaves no room
      near(/(?:payload|message|request|body) size|bytes to request/, /exceed/, 24), // Gemini, Moonshot
      /(?:entity|payload|body) (?:is )?too large/, // nginx, GitHub Models
      /request exceeds the maximum (?:allowed )?(?:size|number of bytes)|too many total text bytes/, // Anthropic, Bedrock
      /(?:content|output|text): string too long/, // OpenAI
      /(?:上下文|输入|prompt|提示词|文本|消息).{0,16}(?:超长|过长|太长|超[过出限])|超[过出].{0,12}(?:上下文|长度)/, // Zhipu
    ],
    // Groq names the context window while it refuses max_tokens, and the Chinese for the output cap is a length too.
    unless: /maximum value for max_\w+ is less than|^[^入文]*max_tokens ?超/,
  },
  {
    // The same, in words that a throttle uses too.
    reason: "context_overflow",
    notAt: [429],
    when: [
      /(?:input|prompt|total|message)[ _](?:\w+ ){0,2}(?:tokens?|length)\b[^|]{0,60}(?:exceed|(?:long|great)er than)/, // Gemini
      /exceed(?:s|ed)? (?:\w+ ){0,2}(?:model|input|message) tokens?|prompt exceeds/, // Moonshot, Volcengine, Zhipu
      /reduce the length of (?:the )?(?:messages|input|prompt)|max tokens of \d+ exceeded/, // Groq, Snowflake
      /too many (?:input )?tokens(?! remaining)|input token count is \d+/, // Cohere, Vertex
      /tokens in request more than|(?:prompt|input)[^|]{0,60}max_(?:seq|model)_len/, // Zhipu, SiliconFlow
    ],
    unless: /maximum output length|max(?:imum)? tokens must be/, // Cohere's cap on output
  },
  {
    // The tools or the layout are at fault, which no change of parameter or history mends.
    reason: "bad_request",
    when: [
      /invalid (?:json )?schema|input_schema|function_?declaration|tool names must be unique/, // OpenAI, Anthropic, Gemini
      /tools[.[]\d+\]?\.(?:function\.|custom\.)?(?:parameters|name|description)/,
      /tools[.[]\d+\]?\.function(?![.\w])|toolspec\.|request body (?:as|is not valid) json|\b(?:pdf|document)\.source/,
      /required key \[|max_tokens: field required|must contain the word json|blocks with cache_control may be/, // Bedrock, Anthropic
    ],
  },
  // Anthropic's advice on turning thinking off also speaks of thinking blocks.
  { reason: "unsupported_parameter", when: [/\bbetween_tools\b/] },
  {
    reason: "bad_history",
    notAt: [401, 429, 504],
    when: [
      // Calls and results that do not pair up, or whose ids and arguments are not acceptable.
      /tool_?(?:use|result)(?:_?ids?|\.\w+| ids?| (?:content )?blocks?)/, // Anthropic, Bedrock
      /tool[ _]call[ _]?ids?\b|(?<!parallel_)tool_calls\b|\bcall_id\b|no tool (?:call|output) found/, // OpenAI, Mistral
      /role:? tool|tool (?:call )?(?:messages?|results?|responses?)\b|message with tool calls/, // MiniMax, Cohere
      /function[ _]?(?:response|call)[ .](?:turn|parts|name)|number of function calls/, // Gemini, Mistral
      /(?:invalid|parse) (?:function|tool call) arguments|function\.arguments|arguments must be (?:a )?valid json/, // MiniMax, Ollama, DashScope
      // Reasoning that is missing, altered or from another model.
      /thought[ _]?signature|signature[^|]{0,30}thinking|thinking\.(?:signature|thinking)/, // Gemini, Anthropic
      /thinking blocks?|redacted_thinking|block in an assistant message|reasoning[_ ]?(?:content|details)/, // DeepSeek
      /reasoning (?:input )?items?|be passed back|compaction blob|messages[.[]\d+\]?\.(?:reasoning|thinking)/, // OpenAI, xAI
      /(?<!reasoning\.)encrypted[ _]content\b(?! is not supported)|without its required|item with id|duplicate item/, // OpenAI Responses
      /input\[\d+\]\.(?:id|status|summary|name)|previous response with id/,
      // The order of roles.
      /must alternate|alternat(?:e|ing) (?:between|user|roles)|(?:successive|consecutive) (?:user|assistant)/,
      /unexpected role|expected last role|no user query found|ending with a model turn/, // Mistral, Gemini, Qwen's template
      /(?:first|last|final|system) message must|must (?:start|end|begin) with (?:a |the )?user|(?:message|response) prefill/,
      // Empty messages.
      /content blocks must|empty text block|must have (?:either content|a text parameter)|at least one (?:part|content)/, // Anthropic, Mistral, Vertex
    ],
    // A chat template that fails quotes its own source.
    unless: /value is not callable|unknown (?:\S+ )?(?:filter|method|test)/,
  },
  {
    // The provider has lost a conversation that it kept, so the whole history must be sent.
    reason: "bad_history",
    nuance: "session_expired",
    when: [
      /(?:session|conversation)(?: id)? (?:is |has )?(?:not found|does not exist|expired|invalid)|no such session|invalid session\b(?! token)/,
    ],
    notAt: [401],
  },
  // A role that the model lacks. No parameter is named, so the remedy is another model.
  {
    reason: "unsupported_parameter",
    when: [
      /(?:variant|role:?) developer|developer (?:role|instruction)|system (?:role|messages?) (?:is |are )?not supported/,
    ],
  },
];

export const MODEL_WORDING: readonly Rule[] = [
  {
    reason: "model_not_found",
    when: [
      /(?:unknown|invalid|unsupported|no such|incorrect) model(?! (?:reference|output|response))/, // Mistral, LiteLLM
      /not a valid model|model identifier is invalid|at modelid failed|supported api model names|model_not_found/, // OpenRouter, Bedrock
      near(MODEL, ABSENT, 140), // OpenAI, Ollama, Vertex, Groq, NVIDIA, Zhipu
      /(?:not|dont) have access to (?:the )?model|no models? loaded|not work with the specified model/, // OpenAI, Azure
      /no endpoints (?:found|available)|no allowed providers|unknown provider for|provider not provided|no provider supported/, // routers
      /on-demand throughput|non-serverless model|use[- ]case (?:form|details)/, // Bedrock, Together, OpenAI
      /not a chat model|does not support (?:chat|generate|this api)|no healthy deployments for/, // OpenAI, Ollama, LiteLLM
      /no available channel|\bno [^|.]{0,40}support(?:s|ing) (?:the |this )?model|可用渠道|(?:不支持|无效|未知).{0,4}模型/, // one-api, new-api
    ],
    unless: /(?:try again|retry) (?:later|shortly)|temporar/,
  },
  {
    // Copilot's words for a model outside the plan are also a busy server's.
    reason: "model_not_found",
    notAt: [429, 502, 503, 529],
    when: [
      /\bmodel(?: \S+)? (?:is )?(?:(?:not|isnt) (?:supported|available|loaded|accessible|servable)|unavailable|unsupported|disabled)/,
    ],
    unless: /(?:try again|retry) (?:later|shortly)|temporar|right now|at the moment/,
  },
];
