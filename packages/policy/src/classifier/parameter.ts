import type { Evidence } from "./envelope.ts";
import type { RefusedParameter } from "./types.ts";

/** Names that mean a request parameter wherever they stand in a sentence. */
const KNOWN_NAMES = [
  /max_?(?:completion_|output_?|new_)?tokens|stop_?sequences/,
  /temperature|top_?[pk]|min_p|(?:frequency|presence|repetition)_?penalty|logprobs|logit_bias|seed/,
  /reasoning[_.]effort|reasoning\.\w+|reasoning_format|include_reasoning|output_config(?:\.\w+)?|verbosity/,
  /budget_tokens|thinking_?(?:budget|level|config)|enable_thinking|thinking\.[a-z.]*type|include_?thoughts/,
  /tool_choice|parallel_tool_calls|stream_options|response_format|service_tier|prompt_cache_\w+|cache_control/,
].map((names) => names.source);
/** The first known name in a text, with the path before it. */
const KNOWN = new RegExp(String.raw`(?<![\w.])(?:[a-z_]{1,30}\.){0,3}(?:${KNOWN_NAMES.join("|")})\b`, "i");

/** `@` stands for the name. These sentences are refusals whatever the name is. */
const NAMING = [
  /(?:unrecognized|unknown|unsupported) (?:request )?(?:argument|field|key)(?:s|\(s\))?(?: supplied| in \w+)?:? @/, // OpenAI
  /(?:unrecognized|unknown|unsupported) (?:request )?(?:param(?:eter)?|property)(?:s|\(s\))?:? [[{]?@/, // llama.cpp
  /unexpected (?:keyword argument|parameter|field):? @/, // Python servers
  /unknown name (?!at )@/, // Gemini
  /@: (?:extra (?:inputs|fields) (?:are )?not permitted(?!, field)|property \S+ is unsupported)/, // pydantic, Cerebras
  /extra inputs are not permitted, field: @/, // Fireworks
  /extra_forbidden, loc: [([](?:body, )?@/, // pydantic as Python prints it
  /(?:property|parameter|argument|field) @ is (?:unsupported|not (?:supported|allowed|permitted))/, // Groq
  /(?:does ?not|doesnt) support (?:the )?(?:parameters?|arguments?):? \[?@/, // xAI, LiteLLM
  /argument not supported(?: on this model)?: @/, // xAI
  /extraneous key \[@/, // Bedrock
  /additional propert(?:y|ies) (?:are )?not allowed \(@/, // JSON Schema
  /extra parameters \[@/, // Azure AI
  /unsupported value: @ does not/, // OpenAI
  /@(?<=_[a-z]+) (?:parameter )?is (?:not supported|unsupported)/, // any name in snake case
  /\bthe @ (?:parameter|field) is not supported/,
  /^(?:parameter[. ])?@ must be set to (?:true|false)/, // the ChatGPT backend, DashScope
  /\bthe parameter (?!model|messages|input|tools)@ specified in the request/, // Volcengine
  /^@ : number must be/, // Groq
  /^parameter @ only support/, // DashScope
  /doesnt support the @ field/, // Bedrock
  /^@ param requires/, // llama.cpp
].map((pattern) => new RegExp(pattern.source.replace("@", String.raw`(?<![\w$])([a-z_$][\w$.[\]]{0,120})`), "i"));

/** Parameters that a sentence describes without spelling them. */
const DESCRIBED: readonly (readonly [RegExp, string])[] = [
  [/tool[ _]?choice|forced? (?:tool|function)/, "tool_choice"],
  [/(?:thinking|reasoning) budget|budget \d+ is invalid/, "thinkingBudget"],
  [/thinking level/, "thinkingLevel"],
  [/reasoning ?effort|effort (?:level|parameter)|valid levels/, "reasoning_effort"],
  [/max(?:imum)? (?:output |completion |new )?tokens|output token/, "max_tokens"],
  // The hyphens and colons keep out model names such as kimi-k2-thinking.
  [/(?<![\w/:-])think(?:ing)?(?![\w/:-])/, "thinking"],
  [/(?<![\w/:-])reasoning(?![\w/:-])/, "reasoning"],
  [/\bpenalty\b/, "frequency_penalty"],
  [/prompt caching/, "cache_control"],
  [/anthropic-beta|beta (?:flag|header)|context beta/, "anthropic-beta"],
  [/unsupported for streaming|not support streaming/, "stream"],
  [/support.{0,20}(?:tools|tool[ -](?:use|call)|function[ -]call)/, "tools"],
  [/(?:tools|tool (?:use|calling)|function call(?:ing)?) (?:is |are )?(?:not |un)(?:supported|enabled)/, "tools"],
];

const REFUSALS = [
  /not (?:currently |yet |be )?(?:support|allowed|permitted|enabled|available|compatible|valid|configurable)|n ?t support/,
  /unsupported|unexpected|unrecognized|unknown variant|incompatible|deprecated|invalid|illegal|mandatory|requires|restricted to/,
  /must |should be|cannot|may (?:not|only)|only (?:\S+ )?(?:support|allow|works|be )|(?:supported|valid) values/,
  /too (?:large|high|big|small|low)|exceed|(?:greater|less|larger) than|above|at most|range|> \d/,
  /no endpoints found that/, // OpenRouter
  /不支持|非法|不合法|范围|不能|必须|超[过出]/,
];
const MANDATORY = [
  /mandatory|cannot be (?:disabled|turned off)|(?:thinking|reasoning) (?:is required|must be enabled)/, // OpenRouter
  /only works in thinking mode|budget to 0|with other thinking level/, // Gemini
  /restricted to true|always (?:on|enabled)|(?:disabled|between_tools) is not supported|始终思考|不支持关闭/, // DashScope, Anthropic, Zhipu
];
/** Groq's "did you mean" is only the nearest spelling, so it is trusted for the output cap alone. */
const REPLACEMENT =
  /\b(?:use|try|did you mean(?= max_)) (?:the )?([a-z]+(?:[_.][a-z]+)+)(?: parameter)?(?: instead|\?)/i;
/** Words that a list of values follows. */
const LIST_LEADS = [
  /(?:supported|valid|allowed|accepted) (?:values|levels|options|types)(?: are)?/i,
  /(?:must be|expected) one of|\(allowed(?=:)|input should be(?! a valid| less| greater)|only the default/i,
];
const LIST = /^:? [[(]?((?:[^.;|)\]]|\.\d){1,200})/;
const MAXIMUM = [
  /[[(]\d+(?:\.\d+)?, ?(\d+(?:\.\d+)?)\]/, // DeepSeek, DashScope: [1, 8192]
  /range: [\d.]{1,9}\.\.(\d+)/, // Anthropic
  /(?:between|from) [\d.]+(?: \(inclusive\))? (?:and|to) (\d+(?:\.\d+)?)( \(exclusive\))?/, // Gemini
  /(?:at most|up to|<=|less than or equal to|小于等于|不能超过) ?(\d+(?:\.\d+)?)/, // OpenAI, Groq
  /not (?:exceed|(?:be )?(?:greater|larger|more) than) (\d+(?:\.\d+)?)/, // Databricks, DashScope
  /(?:\d|tokens) > (\d+)/, // Anthropic: max_tokens: 128000 > 64000
  /(?:maximum|limit)(?: [a-z_]+){0,5}[ :(]{1,3}(\d+)/, // Ollama, Bedrock
];

/** The parameter that a message refuses, if it refuses one. */
export function refusedParameter({ text, words, fields }: Evidence): RefusedParameter | undefined {
  const refuses = REFUSALS.some((refusal) => refusal.test(words));
  const name = namedOutright(text) ?? (refuses ? mentioned(text, words, fields.get("param")) : undefined);
  if (!name) return undefined;
  const replacement = REPLACEMENT.exec(text)?.[1];
  const max = maximum(words);
  const allowed = allowedValues(text);
  return {
    name: wireName(name),
    ...(replacement && replacement !== name && { replacement }),
    ...(max !== undefined && { max }),
    ...(allowed.length > 0 && { allowed }),
    ...(MANDATORY.some((wording) => wording.test(words)) && { required: true }),
  };
}

function namedOutright(text: string): string | undefined {
  // Gemini gives the path after the name.
  const [, field, parent] = /unknown name (\w{1,60}) at ([\w.[\]]{1,120})/i.exec(text) ?? [];
  if (field) return `${parent}.${field}`;
  const name = NAMING.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  return name && !/^(?:in|for|is|the|value|type)$/i.test(name) ? name : undefined;
}

function mentioned(text: string, words: string, param: string | undefined): string | undefined {
  if (param && KNOWN.test(param)) return param;
  // Anthropic blames max_tokens, but it is the budget that can give way.
  if (/max_tokens must be greater than thinking/.test(words)) return "thinking.budget_tokens";
  const known = KNOWN.exec(text)?.[0];
  if (known) return known;
  // Many errors fill in `param`, so an unfamiliar one counts only beside a plain refusal.
  const isSetting = param !== undefined && /^(?!model|messages|input|prompt$)[\w.]+$/.test(param);
  if (isSetting && /support|must be verified/.test(words)) return param;
  return DESCRIBED.find(([description]) => description.test(words))?.[1];
}

/** Takes off what the sentence added: a capital, a full stop, brackets, pydantic's `body`. */
function wireName(name: string): string {
  return name
    .replace(/^[A-Z](?=[a-z])/, (capital) => capital.toLowerCase())
    .replace(/^body\./, "")
    .replace(/\[(\d+)\]/g, ".$1")
    .replace(/[.\]]+$/, "");
}

function maximum(words: string): number | undefined {
  const [, number, exclusive] = MAXIMUM.map((pattern) => pattern.exec(words)).find(Boolean) ?? [];
  return number ? Number(number) - (exclusive ? 1 : 0) : undefined;
}

function allowedValues(text: string): string[] {
  const rest = LIST_LEADS.map((lead) => text.split(lead)[1]).find(Boolean) ?? "";
  const list = LIST.exec(rest.replaceAll(" (default)", ""))?.[1] ?? "";
  return list
    .split(/,? (?:and|or) |, ?/)
    .map((item) => item.trim())
    .filter((item) => /^[\w.-]+$/.test(item));
}
