import type { Rule } from "./rules.ts";
import { CONTENT, MISSHAPEN, MODEL, near, OBJECTIONABLE, OVER, PROMPT, SIZE, TOO_BIG, TURN } from "./vocabulary.ts";

/** For words not seen before, under a status that names no cause: the subject and the complaint give the remedy. */
export const TOPIC_WORDING: readonly Rule[] = [
  {
    reason: "context_overflow",
    when: [near(PROMPT, TOO_BIG), near(SIZE, OVER), /kv cache is full/],
    // A list or a name that is too long is not made shorter by compaction.
    unless: /tokens remaining|array too long|\btools\b|header|took too long|taking too long/,
  },
  {
    reason: "bad_history",
    when: [near(TURN, MISSHAPEN)],
    // The same words about the reply, not the request.
    unless: /(?<!function |tool |_)\b(?:response|reply|completion)\b|\breturned (?:an? )?empty|响应|返回/,
  },
];

/** Guesses that would give up on a passing fault, so they need a status or code that blames the request. */
export const REFUSAL_TOPIC_WORDING: readonly Rule[] = [
  {
    reason: "content_policy",
    when: [
      near(CONTENT, OBJECTIONABLE),
      near(/violat/, /polic|guideline|terms/),
      near(/\b(?:content|prompt)\b/, /blocked|filtered/),
    ],
  },
  {
    reason: "bad_history",
    when: [
      /\b(?:messages|contents|input)\.?[.[]\d+/,
      /\b(?:assistant|user|system) (?:message|turn)|\broles?\b|tool reference/,
      near(
        /\b(?:messages|history|conversation|signature)\b|\b(?:tool|function)[ _]calls?\b/,
        /invalid|illegal|malformed|missing/,
        24,
      ),
      // vLLM and SGLang parse the arguments of past calls, and pass on Python's complaint alone.
      /line 1 column \d+ \(char [1-9]/,
    ],
    // The layout is wrong for this server, which a portable history would not change.
    unless: /failed to deserialize|should be a valid (?:string|list|dict)|\bbody\b.{0,30}json/,
  },
  // OpenAI refuses some values without saying whose they are.
  { reason: "unsupported_parameter", when: [/supported values are/] },
  {
    reason: "model_not_found",
    when: [near(MODEL, /is (?:invalid|unknown)|not (?:valid|available|allowed|enabled)|无效|不可用/, 40)],
  },
];
