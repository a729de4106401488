import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unwrap } from "../config/pasted.ts";
import type { Caller, TokenCaller } from "../core/callers.ts";
import { decodeText } from "../core/decode.ts";
import { KeelsonError } from "../core/errors.ts";
import { sha256 } from "../core/hash.ts";
import { HttpError } from "../http/errors.ts";
import { onDisk, syncData, writeAll } from "../store/file/disk.ts";
import { hold } from "../store/file/lock.ts";

export interface Token {
  value: string;
  /** Absent when it came from `$KEELSON_TOKEN`. */
  file?: string;
}

export function newToken(): string {
  return randomBytes(32).toString("base64url");
}

/** `$KEELSON_TOKEN`, else the one in the state folder, which is made on first use. */
export async function findToken(stateDir: string, env: NodeJS.ProcessEnv = process.env): Promise<Token> {
  const given = unwrap(env.KEELSON_TOKEN ?? "");
  if (given) return { value: checked(given, "$KEELSON_TOKEN") };
  const file = join(stateDir, "token");
  const value = await onDisk(`use ${file}`, async () => {
    const held = await hold(file, {});
    try {
      const stored = unwrap(decodeText(readFileSync(held.fd)));
      if (stored) return stored;
      const made = newToken();
      writeAll(held.fd, `${made}\n`, 0);
      await syncData(held.fd);
      return made;
    } finally {
      held.release();
    }
  });
  return { value: checked(value, file), file };
}

function checked(token: string, source: string): string {
  if (/^[ -~]+$/.test(token)) return token;
  throw new KeelsonError("config", `The token in ${source} must be one line of plain ASCII, to fit in a header.`);
}

/** Tokens are looked up by digest, so the time taken tells nothing of them, not even their length. */
export function tokenAuthenticator(
  operators: string,
  others: readonly TokenCaller[] = [],
): (request: Request) => Caller {
  const all: TokenCaller[] = [{ token: operators, name: "operator", can: ["admin"] }, ...others];
  const callers = new Map(all.map(({ token, ...caller }) => [sha256(token, "hex"), caller]));
  if (callers.size < all.length) {
    throw new KeelsonError("config", "Each of gateway.tokens needs a token of its own, other than the operator's.");
  }
  return ({ headers }) => {
    const given = [/^Bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1], headers.get("x-api-key")];
    const caller = given.map((token) => token && callers.get(sha256(token, "hex"))).find(Boolean);
    if (caller) return caller;
    const problem = given.some(Boolean) ? "The token is wrong." : "The request has no token.";
    const cure = 'Send "Authorization: Bearer TOKEN", with $KEELSON_TOKEN or the file "token" in the state folder.';
    throw new HttpError(401, "invalid_api_key", `${problem} ${cure}`, { "www-authenticate": "Bearer" });
  };
}
