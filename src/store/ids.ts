import { KeelsonError } from "../core/errors.ts";

const LONGEST_ID = 200;

export function checkSessionId(id: unknown): asserts id is string {
  checkId("A session id", id);
}

export function checkScope(scope: unknown): asserts scope is string {
  checkId("A memory scope", scope);
}

export function checkName(option: string, name: unknown): asserts name is string {
  checkId(`\`${option}\``, name);
}

export function checkOutputName(name: string): void {
  if (/^[\w-]{1,200}$/.test(name)) return;
  throw new KeelsonError("usage", "The name of a saved output must be 1 to 200 letters, digits, - or _.");
}

function checkId(what: string, id: unknown): void {
  if (typeof id === "string" && id !== "" && isShortEnough(id)) return;
  const found = typeof id !== "string" ? "not a string" : id === "" ? "empty" : "too long";
  throw new KeelsonError("usage", `${what} must be a string of 1 to ${LONGEST_ID} characters; this one is ${found}.`);
}

/** A character takes one code unit or two. */
function isShortEnough(id: string): boolean {
  return id.length <= LONGEST_ID || (id.length <= 2 * LONGEST_ID && [...id].length <= LONGEST_ID);
}
