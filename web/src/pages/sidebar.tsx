import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { totalTokens } from "../../../src/core/usage.ts";
import type { SessionSummary } from "../../../src/store/types.ts";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { linkTo, type Place } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { useSettled } from "../data/typing.ts";
import { ago, spending } from "../format.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { ListPager } from "../parts/pager.tsx";
import { Empty, Loading, Problem, Warning } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";
import { Pages } from "./navigation.tsx";

const PAGE_SIZE = 50;
const POLL_MS = 5000;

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
  const search = useSettled(typed);
  const caller = useCaller();

  return (
    <aside class="sidebar" aria-label="Keelson">
      <button type="button" class="button skip" onClick={onSkip}>
        Skip to content
      </button>
      <div class="brand">
        <img src="icon.svg" alt="" width={26} height={26} />
        <strong>Keelson</strong>
        {caller.may("run") && (
          <a class="button small" href={linkTo({ view: "new" })}>
            <Icon name="plus" /> New session
          </a>
        )}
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
      <Pages place={place} news={news} />
      <div class="sidebar-foot">
        <bdi class="hint">{[caller.name, caller.tenant].filter(Boolean).join(" · ")}</bdi>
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
      <ListPager noun="sessions" size={PAGE_SIZE} offset={offset} nextOffset={nextOffset} onMove={setOffset} />
    </>
  );
}

function SessionLink({ session, place }: { session: SessionSummary; place: Place }): JSX.Element {
  const { id, title, usage, updatedAt } = session;
  const view = place.view === "timeline" ? place.view : undefined;
  return (
    <li>
      <a href={linkTo({ session: id, view })} aria-current={id === place.session ? "page" : undefined}>
        <bdi class="session-title">
          {session.parent && "↳ "}
          {title || id}
        </bdi>
        <span class="session-facts">
          <Status of={session} />
          {totalTokens(usage) > 0 && <span>{spending(usage, session.partlyPriced)}</span>}
          <span>{ago(updatedAt, Date.now())}</span>
        </span>
      </a>
    </li>
  );
}
