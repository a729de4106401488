import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useMemo, useRef, useState } from "preact/hooks";
import { ApiContext, createApi, useApi } from "./data/api.ts";
import { CallerContext, callerOf, useCaller } from "./data/caller.ts";
import { type Place, usePlace } from "./data/place.ts";
import { keepDraftsOf } from "./data/remembered.ts";
import { useResource } from "./data/resource.ts";
import { useToken } from "./data/token.ts";
import { Health } from "./pages/health.tsx";
import { NewSession } from "./pages/new-session.tsx";
import { Runs } from "./pages/runs.tsx";
import { Session } from "./pages/session.tsx";
import { Sidebar } from "./pages/sidebar.tsx";
import { SignIn } from "./pages/sign-in.tsx";
import { Spending } from "./pages/spending.tsx";
import { Waiting } from "./pages/waiting.tsx";
import { Empty, Loading, Problem } from "./parts/states.tsx";
import { useTheme } from "./parts/theme.tsx";

export function App(): JSX.Element {
  const { token, wasRefused, signIn, signOut } = useToken();
  const api = useMemo(() => (token ? createApi(token, () => signOut("refused")) : undefined), [token]);
  const themeButton = useTheme();
  if (!api) return <SignIn wasRefused={wasRefused} onToken={signIn} />;
  return (
    <ApiContext.Provider value={api} key={token}>
      <SignedIn onSignOut={() => signOut("asked")}>
        <Shell themeButton={themeButton} onSignOut={() => signOut("asked")} />
      </SignedIn>
    </ApiContext.Provider>
  );
}

/** What a token may do changes only with the gateway's config. */
const CALLER_POLL_MS = 30_000;

function SignedIn({ onSignOut, children }: { onSignOut(): void; children: JSX.Element }): JSX.Element {
  const api = useApi();
  const { data, error, refresh } = useResource(() => api.me(), [], CALLER_POLL_MS);
  const caller = useMemo(() => data && callerOf(data), [JSON.stringify(data)]);
  // Before any page reads a draft.
  if (caller) keepDraftsOf(JSON.stringify([caller.name, caller.tenant]));
  if (caller?.may("read")) return <CallerContext.Provider value={caller}>{children}</CallerContext.Provider>;
  if (!caller && !error) return <Loading what="the console" />;
  return (
    <main class="sign-in">
      <div class="state">
        {caller ? (
          <Empty title="This token may not read">The console needs the permission "read". Sign in with another.</Empty>
        ) : (
          <Problem title="The console could not start" error={error} onRetry={refresh} />
        )}
        <button type="button" class="button" onClick={onSignOut}>
          Sign out
        </button>
      </div>
    </main>
  );
}

function Shell({ themeButton, onSignOut }: { themeButton: JSX.Element; onSignOut(): void }): JSX.Element {
  const place = usePlace();
  const main = useRef<HTMLElement>(null);
  const [news, setNews] = useState(0);
  const page = place.session === undefined ? (place.view ?? "") : `session ${place.session}`;

  // A screen reader starts again from the new page, unless that page has taken the focus itself.
  useEffect(() => {
    if (page && !main.current?.contains(document.activeElement)) main.current?.focus();
  }, [page]);

  return (
    <div class={page ? "shell" : "shell at-home"}>
      <Sidebar place={place} news={news} onSkip={() => main.current?.focus()} onSignOut={onSignOut}>
        {themeButton}
      </Sidebar>
      <main ref={main} tabIndex={-1}>
        <Page key={page} place={place} onNews={() => setNews((count) => count + 1)} />
      </main>
    </div>
  );
}

function Page({ place, onNews }: { place: Place; onNews(): void }): JSX.Element {
  const caller = useCaller();
  const [error, retry] = useErrorBoundary();
  if (error) return <Problem title="This page could not be shown" error={error} onRetry={retry} />;
  if (place.session !== undefined) return <Session id={place.session} place={place} onNews={onNews} />;
  if (place.view === "spending") return <Spending />;
  if (place.view === "runs") return <Runs place={place} onNews={onNews} />;
  if (place.view === "health" && caller.may("admin")) return <Health />;
  if (place.view === "waiting" || !caller.may("run")) return <Waiting onNews={onNews} />;
  return <NewSession takesFocus={place.view === "new"} />;
}
