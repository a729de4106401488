export type Path = readonly (string | number)[];

/** Something wrong at one key. Whoever knows where the value came from turns it into a `KeelsonError`. */
export class Mistake extends Error {
  /** `problem` completes a sentence that starts with the key, and gives the cure. */
  constructor(path: Path, problem: string) {
    super(`${pathText(path)} ${problem}`.trim());
  }
}

const KEY_LIKE = /\b(sk|gsk|xai|pk)[-_]\S+|\bAIza\S+|(?=[A-Za-z]{0,40}\d)[A-Za-z\d]{20,}/g;

/** Quotes what the user wrote, hiding anything that looks like a key pasted in the wrong place. */
export function quoted(text: string): string {
  return JSON.stringify(text.slice(0, 100).replace(KEY_LIKE, "[redacted]"));
}

function pathText(path: Path): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^[\w$-]+$/.test(step) && quoted(step) === `"${step}"` ? `.${step}` : `[${quoted(step)}]`;
  });
  return steps.join("").replace(/^\./, "");
}
