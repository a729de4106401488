import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { totalTokens } from "../../../src/core/usage.ts";
import type { SessionSummary } from "../../../src/store/types.ts";
import { useApi } from "../data/api.ts";
import { linkTo, type Place } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { ago, spending } from "../format.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { Empty, Loading, Problem, Warning } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";

const PAGE_SIZE = 50;
const POLL_MS = 5000;
const TYPING_MS = 150;

interface Props {
  place: Place;
  /** Changes when the open session does. */
  news: number;
  onSkip(): void;
  onSignOut(): void;
  children: ComponentChildren;
}

export function Sidebar({ place, news, onSkip, onSignOut, children }: Props): JSX.Element {
  const [typed, setTyped] = useState("");
  const [search, setSearch] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  return (
    <aside class="sidebar" aria-label="Keelson">
      <button type="button" class="button skip" onClick={onSkip}>
        Skip to content
      </button>
      <div class="brand">
        <img src="icon.svg" alt="" width={26} height={26} />
        <strong>Keelson</strong>
        <a class="button small" href={linkTo({ view: "new" })}>
          <Icon name="plus" /> New session
        </a>
      </div>
      <search class="search">
        <Icon name="search" />
        <input
          type="search"
          placeholder="Search sessions"
          aria-label="Search sessions"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </search>
      <nav class="sessions" aria-label="Sessions">
        <Sessions key={search} search={search} place={place} news={news} />
      </nav>
      <div class="sidebar-foot">
        <a
          class="button quiet"
          href={linkTo({ view: "health" })}
          aria-current={place.view === "health" ? "page" : undefined}
        >
          <Icon name="pulse" /> Keys and models
        </a>
        {children}
        <IconButton icon="leave" label="Sign out" onClick={onSignOut} />
      </div>
    </aside>
  );
}

function Sessions({ search, place, news }: Pick<Props, "place" | "news"> & { search: string }): JSX.Element {
  const api = useApi();
  const [offset, setOffset] = useState(0);
  const { data, error, refresh } = useResource(
    () => api.sessions({ search, offset, limit: PAGE_SIZE }),
    [offset],
    POLL_MS,
  );
  useEffect(() => void (news > 0 && refresh()), [news]);

  if (!data) {
    return error ? (
      <Problem title="No list of sessions" error={error} onRetry={refresh} />
    ) : (
      <Loading what="sessions" />
    );
  }
  const { sessions, nextOffset } = data;
  return (
    <>
      <Warning error={error} lead="Out of date." />
      {sessions.length === 0 && search && (
        <Empty title="No session matches">Search looks in ids and first prompts.</Empty>
      )}
      {sessions.length === 0 && !search && <Empty title="No sessions yet">Each one that you start appears here.</Empty>}
      <ul>
        {sessions.map((session) => (
          <SessionLink key={session.id} session={session} place={place} />
        ))}
      </ul>
      {(offset > 0 || nextOffset !== undefined) && (
        <div class="pager">
          <IconButton
            icon="back"
            label="Newer sessions"
            isOff={offset === 0}
            onClick={() => setOffset(offset - PAGE_SIZE)}
          />
          <span>Page {offset / PAGE_SIZE + 1}</span>
          <IconButton
            icon="next"
            label="Older sessions"
            isOff={!nextOffset}
            onClick={() => setOffset(nextOffset ?? 0)}
          />
        </div>
      )}
    </>
  );
}

function SessionLink({ session, place }: { session: SessionSummary; place: Place }): JSX.Element {
  const { id, title, usage, updatedAt } = session;
  const view = place.view === "timeline" ? place.view : undefined;
  return (
    <li>
      <a href={linkTo({ session: id, view })} aria-current={id === place.session ? "page" : undefined}>
        <bdi class="session-title">{title || id}</bdi>
        <span class="session-facts">
          <Status of={session} />
          {totalTokens(usage) > 0 && <span>{spending(usage)}</span>}
          <span>{ago(updatedAt, Date.now())}</span>
        </span>
      </a>
    </li>
  );
}
