import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useMemo, useRef, useState } from "preact/hooks";
import { ApiContext, createApi } from "./data/api.ts";
import { type Place, usePlace } from "./data/place.ts";
import { useToken } from "./data/token.ts";
import { Health } from "./pages/health.tsx";
import { NewSession } from "./pages/new-session.tsx";
import { Session } from "./pages/session.tsx";
import { Sidebar } from "./pages/sidebar.tsx";
import { SignIn } from "./pages/sign-in.tsx";
import { Problem } from "./parts/states.tsx";
import { useTheme } from "./parts/theme.tsx";

export function App(): JSX.Element {
  const { token, wasRefused, signIn, signOut } = useToken();
  const api = useMemo(() => (token ? createApi(token, () => signOut("refused")) : undefined), [token]);
  const themeButton = useTheme();
  if (!api) return <SignIn wasRefused={wasRefused} onToken={signIn} />;
  return (
    <ApiContext.Provider value={api} key={token}>
      <Shell themeButton={themeButton} onSignOut={() => signOut("asked")} />
    </ApiContext.Provider>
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
  const [error, retry] = useErrorBoundary();
  if (error) return <Problem title="This page could not be shown" error={error} onRetry={retry} />;
  if (place.session !== undefined) return <Session id={place.session} place={place} onNews={onNews} />;
  return place.view === "health" ? <Health /> : <NewSession takesFocus={place.view === "new"} />;
}
