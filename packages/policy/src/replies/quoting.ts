// Markup that a reply only shows or talks about is part of its answer.

/** Each look reads all the text before it, so a reply gets only so many. One with more markup than this is about markup. */
export const MOST_LOOKS = 64;

const FENCE = /^[ \t]*(?:[-*] |\d{1,3}\. )?(`{3,}|~{3,})(.*)/gm;

/** Whether what follows `before` is in a code block, a code span, a block quote or quotation marks. */
export function isQuoted(before: string): boolean {
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const isOpen = (marks: RegExp): boolean => (line.match(marks)?.length ?? 0) % 2 === 1;
  return /^(?: {0,3}> | {4}|\t)/.test(line) || isOpen(/`+/g) || isOpen(/(?<!\\)["“”]/g) || isInFence(before);
}

function isInFence(before: string): boolean {
  let open: string | undefined;
  for (const [, fence = "", rest = ""] of before.matchAll(FENCE)) {
    if (!open) open = rest.includes("`") ? undefined : fence;
    else if (fence.startsWith(open) && !/^\s*\w/.test(rest)) open = undefined;
  }
  return open !== undefined;
}
