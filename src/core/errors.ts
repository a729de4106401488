/** `config` and `usage` are the caller's mistakes; `store` means that the journal cannot be read or written. */
export type ErrorCode = "config" | "usage" | "store";

/** An error whose message names the cause and the cure, and is fit to show as it is. */
export class KeelsonError extends Error {
  override readonly name = "KeelsonError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Never throws, whatever was thrown: a getter or a Proxy may fail at any look. */
export function messageOf(error: unknown): string {
  try {
    if (error instanceof Error) return String(error.message || error.name);
    if (typeof error !== "object" || error === null) return String(error);
    const { message } = error as { message?: unknown };
    return typeof message === "string" ? message : String(JSON.stringify(error));
  } catch {
    return "an object that is not an Error";
  }
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}
