import type { Evidence } from "./envelope.ts";

/** Each captures the most images that a request may hold. */
const LIMITS = [
  /\b(?:at most|up to|maximum(?: of)?|more than|limited to|only supports?) (\d{1,4}) (?:input )?image(?! (?:tokens|pixels))/, // vLLM, Copilot, Groq
  /(?:too many images|too much media)[^|]{0,60}> (\d{1,4})\b/, // Anthropic: "too much media: 0 document pages + 107 images > 100"
  /(?:too many images|\d images|(?:number|count) of (?:input )?images|image count)[^|]{0,80}?(?:max(?:imum)?|limit|allowed|exceeds?)(?: allowed)?(?: of| is)?[ :(]{1,3}(\d{1,4})\b(?! ?(?:[km]i?b|pixels|px|tokens|x\d))/,
  /max(?:imum)? (?:allowed )?number of images[^|\d]{0,40}(\d{1,4})\b/, // Azure
  /最多(?:支持)? ?(\d{1,4}) ?[个张]图/,
];
const ONLY_ONE =
  /only (?:supports? )?(?:one|a single) image|more than one image|multiple images (?:are )?not supported/;
const TOO_MANY =
  /too many (?:input )?images|too much media|(?:number of|count of) (?:input )?images[^|]{0,30}exceed|图[片像](?:数量)?过多/;

/** Set when the number of images is the fault. A limit of none means that the model takes no images at all. */
export function tooManyImages({ words }: Evidence): { limit?: number } | undefined {
  const digits = LIMITS.map((pattern) => pattern.exec(words)?.[1]).find(Boolean);
  if (digits) return Number(digits) > 0 ? { limit: Number(digits) } : undefined;
  if (ONLY_ONE.test(words)) return { limit: 1 };
  return TOO_MANY.test(words) ? {} : undefined;
}
