import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { linkTo, type Place } from "../data/place.ts";
import { useResource } from "../data/resource.ts";
import { Icon } from "../parts/icon.tsx";

const MOST_COUNTED = 99;
const POLL_MS = 5000;

const PAGES = [
  { view: "waiting", icon: "shield", name: "Waiting for you", needs: "read" },
  { view: "runs", icon: "list", name: "Runs", needs: "read" },
  { view: "spending", icon: "bars", name: "Spending", needs: "read" },
  { view: "health", icon: "pulse", name: "Keys and models", needs: "admin" },
] as const;

export function Pages({ place, news }: { place: Place; news: number }): JSX.Element {
  const api = useApi();
  const caller = useCaller();
  const { data, refresh } = useResource(() => api.sessions({ status: "paused", limit: MOST_COUNTED }), [], POLL_MS);
  useEffect(() => void (news > 0 && refresh()), [news]);
  const paused = data?.sessions.filter(({ parent }) => !parent).length ?? 0;
  return (
    <nav class="pages" aria-label="Pages">
      {PAGES.filter(({ needs }) => caller.may(needs)).map(({ view, icon, name }) => (
        <a
          key={view}
          class="button quiet"
          href={linkTo({ view })}
          aria-current={place.view === view ? "page" : undefined}
        >
          <Icon name={icon} /> {name}
          {view === "waiting" && paused > 0 && <span class="tally">{data?.nextOffset ? `${paused}+` : paused}</span>}
        </a>
      ))}
    </nav>
  );
}
