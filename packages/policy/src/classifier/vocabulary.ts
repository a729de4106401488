/**
 * Providers word one fault in countless ways, but from few words: a subject and a complaint about it.
 * A rule that pairs two of these lists recognises sentences that nobody has reported yet.
 */

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"));

/** The subject and the complaint in one sentence, in either order, at most `reach` characters apart. */
export function near(subject: RegExp, complaint: RegExp, reach = 60): RegExp {
  const gap = `(?:(?![.!?] )[^|。]){0,${reach}}`;
  return new RegExp(
    `(?:${subject.source})${gap}(?:${complaint.source})|(?:${complaint.source})${gap}(?:${subject.source})`,
  );
}

export const MONEY = /\b(?:balance|credits?|funds|wallet|points)\b|余额|餘額|额度|积分|点数|资源包/;
export const ALLOWANCE = /\b(?:quota|usage|allowance|allocation)\b|配额|限额|次数|用量/;
export const SPENT = anyOf(
  /insufficient|not (?:have )?(?:enough|sufficient)|too low|deplet|exhaust|exceed|reached|used (?:up|all)|\bout of|r[au]n out/,
  /不足|不够|过低|用[尽完]|耗尽|[已到]达|达到|超[过出限]/,
);
/** An allowance that comes back by itself. Some routers end every error with "(reset after 30s)". */
export const RENEWS = anyOf(
  /(?:limit|quota|usage|allowance)[^|]{0,80}(?<!\()\b(?:resets?|refresh(?:es|ed)?|renews?) (?:at|in|on|after)\b/,
  /(?:额度|限额|上限|次数)[^|]{0,40}(?:重置|刷新|明[天日])|(?:[今当每][日天]|[本每]周|小时)[^|]{0,8}(?:额度|限额)/,
);

export const PLAN = /\b(?:subscription|plan|package|trial|membership)\b|套餐|订阅|会员/;
export const LAPSED = /expired|\bended|lapsed|inactive|not active|no active|cancell?ed|[到过]期|失效/;

export const CREDENTIAL =
  /api[ _-]?(?:key|token)|(?:access|auth|bearer|refresh|session) token|credential|\bjwt\b|令牌|密钥/;
export const REJECTED = anyOf(
  /invalid|incorrect|wrong|malformed|missing|expired|required|not (?:valid|found|set|provided|exist|recogni|active)/,
  /无效|过期|错误|不正确|不存在|不可用|不合法|未提供|为空/,
);

export const MODEL = /\b(?:models?|deployment)\b|模型/;
export const ABSENT = anyOf(
  /not (?:be )?(?:found|exist|recogni|deployed|activated|served|offered|in the list)|(?:not|cant|unable to|failed to) find/,
  /doesnt exist|decommissioned|deprecated|retired|discontinued|sunset|no longer(?! running)|end of (?:its )?life|been removed/,
  /不存在|[下离]线|下架|未找到|找不到|未开通|未配置/,
);

export const PROMPT =
  /\b(?:tokens?|context|prompts?|inputs?|messages?|conversation|history|request|text)\b|上下文|输入|长度|文本/;
export const TOO_BIG = anyOf(
  /too (?:long|large|big)|(?:long|larg|bigg)er than|is longer|over the limit|not fit|overflow|shorten/,
  /超长|过长|太长|过大|压缩|缩短/,
);
export const SIZE = /tokens?\b|\b(?:context|prompt|length)\b|上下文|长度|字数/;
export const OVER = /exceed|too many|(?:great|high)er than|more than|limit (?:is |was )?reached|超[过出限]|上限/;

export const TURN = anyOf(
  /\b(?:messages?|history|conversation|turns?|roles?|assistant|content|text|parts?|signature)\b/,
  /(?:tool|function)[ _]?(?:calls?|use|outputs?|results?|responses?)|消息|对话|角色|工具调用/,
);
export const MISSHAPEN = anyOf(
  /(?:non-|not be |cant be |is |are |an |has |with )(?:empty|blank)|whitespace|(?:got|received|not be) null|<nil>/,
  /\border(?:ing)?\b|alternat|consecutive|preced|follow(?:ed|s)?\b|duplicate|orphan|mismatch|unmatched|corresponding|odd number/,
  /must (?:have|contain|include|start|end|begin)|(?:not|doesnt) contain/,
  /为空|非法|不合法|必须|交替|顺序|不匹配/,
);

export const CONTENT = /\b(?:content|prompt|input|output|request|response|message|text)\b|内容|输入|提示词/;
export const OBJECTIONABLE = anyOf(
  /moderation|censor|\bsafety|unsafe|\bnsfw|prohibited|inappropriate|high[ -]risk|risk control|guardrail|jailbreak/,
  /风险|风控|审核|审查|不当|不适/,
);
