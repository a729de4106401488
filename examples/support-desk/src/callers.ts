import type { Caller } from "keelson/http";
import type { Customer } from "./agent.ts";
import { isSame } from "./secrets.ts";
import { operatorToken } from "./settings.ts";
import { accountOf } from "./sign-in.ts";

/** Tells Keelson's handler who sent a request, and what they may do. */
export async function authenticate(request: Request): Promise<Caller | undefined> {
  if (operatorToken && isSame(request.headers.get("authorization") ?? "", `Bearer ${operatorToken}`)) {
    return { name: "operator", can: ["admin"] };
  }
  const account = await accountOf(request);
  if (!account) return undefined;
  return {
    name: account.id,
    tenant: account.shop,
    context: { accountId: account.id } satisfies Customer,
    agents: ["support"],
    // `read` shows the whole shop's conversations. No account has `approve`: decisions go through approvals.ts.
    can: account.isManager ? ["run", "read"] : ["run"],
  };
}
