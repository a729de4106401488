import { createHmac } from "node:crypto";
import { Hono } from "hono";
import { deleteCookie, setSignedCookie } from "hono/cookie";
import { createMiddleware } from "hono/factory";
import { parseSigned } from "hono/utils/cookie";
import { type Account, accounts } from "./accounts.ts";
import { cookieSecret } from "./settings.ts";

export type SignedIn = { Variables: { account: Account } };

export async function accountOf(request: Request): Promise<Account | undefined> {
  const { account } = await parseSigned(request.headers.get("cookie") ?? "", cookieSecret, "account");
  return accounts.find(({ id }) => id === account);
}

/** Whoever in a tenant knows a session's id can write to it, so the id must not be guessable. */
export const sessionIdOf = (account: Account): string =>
  createHmac("sha256", cookieSecret).update(`conversation:${account.id}`).digest("hex").slice(0, 32);

export const signedIn = createMiddleware<SignedIn>(async (c, next) => {
  const account = await accountOf(c.req.raw);
  if (!account) return c.json({ error: { message: "Sign in first." } }, 401);
  c.set("account", account);
  return next();
});

/** The demo accounts have no passwords. Your own sign-in goes here. */
export const signIn = new Hono()
  .get("/api/me", async (c) => c.json({ me: await accountOf(c.req.raw), accounts }))
  .post("/sign-in", async (c) => {
    const form = await c.req.parseBody();
    const account = accounts.find(({ id }) => id === form.account);
    if (!account) return c.text("There is no such account.", 400);
    await setSignedCookie(c, "account", account.id, cookieSecret, { httpOnly: true, sameSite: "Lax" });
    return c.redirect(account.isManager ? "/approvals" : "/");
  })
  .post("/sign-out", (c) => {
    deleteCookie(c, "account");
    return c.redirect("/");
  });
