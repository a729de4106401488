// The token lives as long as the tab, and never stays in the address.
import { useEffect, useState } from "preact/hooks";
import { keepDraftsOf, remembered } from "./remembered.ts";

const stored = remembered("sessionStorage", "token");

export interface TokenState {
  token: string | undefined;
  wasRefused: boolean;
  signIn(token: string): void;
  signOut(why: "asked" | "refused"): void;
}

/** Takes `token=…` out of the fragment, and so out of the history and of any link that is copied later. */
function takeFromAddress(): string | undefined {
  // A token may hold "+", which would otherwise be read as a space.
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token === null) return undefined;
  const rest = new URLSearchParams(location.hash.slice(1));
  rest.delete("token");
  history.replaceState(null, "", location.pathname + (rest.size > 0 ? `#${rest}` : ""));
  return token;
}

/** What is pasted may come with quotes, its header's scheme or the whole link. */
function cleaned(pasted: string): string {
  const inLink = /#token=([^&\s]+)/.exec(pasted)?.[1];
  if (inLink) return new URLSearchParams(`token=${inLink.replaceAll("+", "%2B")}`).get("token") ?? "";
  return pasted
    .replace(/\p{Cf}/gu, "")
    .trim()
    .replace(/^Bearer\s+/i, "")
    .replace(/^(["'])(.*)\1$/, "$2");
}

function accept(given: string | undefined): Pick<TokenState, "token" | "wasRefused"> {
  const text = given && cleaned(given);
  const token = text && /^[ -~]+$/.test(text) ? text : undefined;
  stored.write(token);
  return { token, wasRefused: Boolean(given) && !token };
}

export function useToken(): TokenState {
  const [state, setState] = useState(() => accept(takeFromAddress() || stored.read()));
  const signIn = (token: string): void => setState(accept(token));

  useEffect(() => {
    const look = (): void => {
      const token = takeFromAddress();
      if (token) signIn(token);
    };
    addEventListener("hashchange", look);
    return () => removeEventListener("hashchange", look);
  }, []);

  function signOut(why: "asked" | "refused"): void {
    if (why === "asked") keepDraftsOf(undefined);
    setState({ ...accept(undefined), wasRefused: why === "refused" });
  }

  return { ...state, signIn, signOut };
}
