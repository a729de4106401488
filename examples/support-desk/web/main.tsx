import { createRoot } from "react-dom/client";
import type { Account } from "../src/accounts.ts";
import type { Conversation } from "../src/conversation.ts";
import { api } from "./api.ts";
import { Approvals } from "./approvals.tsx";
import { Chat } from "./chat.tsx";

function SignIn({ accounts }: { accounts: Account[] }) {
  return (
    <main>
      <h1>Sign in to a demo account</h1>
      <form method="post" action="/sign-in">
        {accounts.map(({ id }) => (
          <button key={id} type="submit" name="account" value={id}>
            {id}
          </button>
        ))}
      </form>
    </main>
  );
}

async function page() {
  const { me, accounts } = await api<{ me?: Account; accounts: Account[] }>("/api/me");
  if (!me) return <SignIn accounts={accounts} />;
  const showsApprovals = me.isManager && location.pathname === "/approvals";
  return (
    <>
      <header>
        <strong>{me.id}</strong>
        {me.isManager && (showsApprovals ? <a href="/">Chat</a> : <a href="/approvals">Approvals</a>)}
        <form method="post" action="/sign-out">
          <button type="submit">Sign out</button>
        </form>
      </header>
      {showsApprovals ? <Approvals me={me} /> : <Chat start={await api<Conversation>("/api/conversation")} />}
    </>
  );
}

createRoot(document.getElementById("app") as HTMLElement).render(await page());
