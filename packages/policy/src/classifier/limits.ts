import type { Evidence } from "./envelope.ts";

/** In these patterns `#` stands for the number wanted, which may be written 8192, 8,192 or 8k. */
const withNumber = (pattern: RegExp): RegExp =>
  new RegExp(pattern.source.replace("#", String.raw`(?<![\d.])(\d{1,3}(?:,\d{3}){1,3}|\d{1,10})(k\b)?(?!\d)`));

const CONTEXT_LIMIT = [
  /context limit: \d+ \+ \d+ > #/, // Anthropic, when the output reservation does not fit
  /tokens? > #/, // Anthropic: 204290 tokens > 200000 maximum
  /# maximum context length/, // Mistral
  /(?:must be|tokens) <=? #/, // TGI
  /range of (?:input|prompt) length should be \[\d+, ?#/, // DashScope
  /must have less than # tokens/, // TGI
  /context (?:length|window|size)(?: limit)?(?: of| is)?(?: only| just)?[ :=(]{1,3}#/, // OpenAI, vLLM, llama.cpp, LM Studio
  /(?:n_ctx|max_model_len|max_seq_len|max_num_tokens|max_position_embeddings)[ :=(]{1,3}#/, // local servers
  /max(?:imum)? (?:allowed |model |prompt |input |sequence |token |context ){1,3}(?:length|tokens|limit|size)(?: of| is)?[ :=(]{1,3}#/, // xAI, SGLang
  /tokens allowed[ :(]{1,3}#/, // Gemini
  /context length of \S+ is #/, // SambaNova
  /(?:limit|max(?:imum)?(?: size| length| tokens)?)(?: for this model)?(?: of| is)?[ :(]{1,3}#/, // Copilot, Cerebras
  /(?:supports up to|cannot exceed|at most) #/, // Vertex, Cohere
  /(?:more than|exceeds?(?: the)?) #[ -]tokens?/,
  /exceeds? (?:[a-z]+ ){1,4}\(#/, // xAI
  /#[ -]tokens? (?:limit|context|maximum)/,
  /\d > #/,
  /(?:最大|上限|限制|不能超过)[^\d|]{0,14}#/,
].map(withNumber);

const INPUT_TOKENS = [
  /context limit: # \+/, // Anthropic
  /# (?:tokens )?(?:in|from) (?:the|your) (?:input )?(?:messages|prompt)/, // OpenAI, vLLM, SGLang
  /# (?:inputs?|prompt) tokens/, // vLLM, TGI
  /(?:resulted in|too long:|contains(?: at least)?|request has|length is|given:) #(?! maximum)(?<!(?:context|prompt) length is [\d,]+)/,
  /(?<!max(?:imum)? |allowed )(?:input|prompt|request)(?: token count| length| tokens)?(?: of| is)?[ :(]{1,3}(?:length )?#/, // Gemini, llama.cpp
  /(?:keep the first|n_keep:|received|total length|prompt_tokens) \(?#/, // LM Studio, Cohere, vLLM
].map(withNumber);

const REQUESTED = withNumber(/requested(?: about| tokens)?[ :(]{1,3}#(?! output)/);
const RESERVED = withNumber(/# in the (?:output|completion)/);
const ALLOWANCE = [/\blimit:? #/, /# (?:input )?tokens per min/].map(withNumber);

/** Limits in bytes or characters, and the code that MiniMax ends its messages with. */
const NOT_TOKENS = /\bbytes\b|\d ?[km]i?b\b|characters|string too long|(?:message|payload|body) size/;
const TRAILING_CODE = /\(2013\)/g;

export function contextLimit({ words, fields }: Evidence): number | undefined {
  if (NOT_TOKENS.test(words) && !/context|\d tokens/.test(words)) return undefined;
  const limit =
    Number(fields.get("nctx")) || firstNumber(words.replace(TRAILING_CODE, ""), CONTEXT_LIMIT) || roundNumber(words);
  // No model has so small a window: that number counts something else.
  return limit && limit >= 256 ? limit : undefined;
}

/** Windows are round numbers and prompts are not, so a lone round number is the window unless it could be the output cap. */
function roundNumber(words: string): number | undefined {
  if (/output|completion|max_?(?:new_)?tokens|\bby \d/.test(words)) return undefined;
  const numbers = words.match(/(?<![\w.,-])(?:\d{4,8}|\d{1,3}(?:,\d{3}){1,2})(?![\w-]|[.,]\d)/g) ?? [];
  const round = new Set(
    numbers.map((digits) => Number(digits.replaceAll(",", ""))).filter((n) => n % 1024 === 0 || n % 1000 === 0),
  );
  return round.size === 1 ? [...round][0] : undefined;
}

export function inputTokens({ words, fields }: Evidence): number | undefined {
  const requested = firstNumber(words, [REQUESTED]);
  const reserved = firstNumber(words, [RESERVED]);
  if (requested && reserved !== undefined && requested > reserved) return requested - reserved;
  return Number(fields.get("nprompttokens")) || firstNumber(words, INPUT_TOKENS) || requested;
}

/** OpenAI and Groq: "on tokens per min (TPM): Limit 30000, Requested 30601". */
export function exceededAllowance({ words }: Evidence): number | undefined {
  if (!/tokens per min|\b[io]?tpm\b/.test(words)) return undefined;
  const allowance = firstNumber(words, ALLOWANCE);
  const requested = firstNumber(words, [REQUESTED]);
  return allowance && requested && requested > allowance ? allowance : undefined;
}

function firstNumber(words: string, patterns: readonly RegExp[]): number | undefined {
  for (const pattern of patterns) {
    const [, digits, thousands] = pattern.exec(words) ?? [];
    if (digits) return Number(digits.replaceAll(",", "")) * (thousands ? 1000 : 1);
  }
  return undefined;
}
