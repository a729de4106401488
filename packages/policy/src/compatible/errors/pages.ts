const TRANSIENT_STATUSES = [500, 502, 503, 504, 521, 522, 523, 524, 529];
const CLOUDFLARE_STATUSES = [521, 522, 523, 524, 525, 526, 530];

/** Whether a text starts with the status of a fault that passes, as in "502 Bad Gateway" or "HTTP 529". */
export function isTransientHttpError(text: string): boolean {
  return TRANSIENT_STATUSES.includes(splitStatus(text).status);
}

/** Whether a text is a proxy's error page and not the provider's own answer. */
export function isCloudflareOrHtmlErrorPage(text: string): boolean {
  const { status, rest } = splitStatus(text);
  if (CLOUDFLARE_STATUSES.includes(status)) return true;
  return status >= 500 && /^<(?:!doctype html|html)\b/i.test(rest) && /<\/html>/i.test(rest);
}

function splitStatus(text: string): { status: number; rest: string } {
  const trimmed = text.trim();
  const [lead = "", status = 0] = /^(?:http\s*)?(\d{3})(?:\s+|$)/i.exec(trimmed) ?? [];
  return { status: Number(status), rest: trimmed.slice(lead.length) };
}
