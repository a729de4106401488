// Where the reader is, kept in the fragment so that every page has a link.
import { useLayoutEffect, useState } from "preact/hooks";

const VIEWS = ["timeline", "health", "new", "waiting", "runs", "spending"] as const;
const FIELDS = ["session", "run", "status", "reason", "agent", "tenant"] as const;

export type Place = { view?: (typeof VIEWS)[number] } & Partial<Record<(typeof FIELDS)[number], string>>;

export function linkTo(place: Place): string {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value !== undefined))}`;
}

function currentPlace(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  const view = VIEWS.find((name) => name === fields.get("view"));
  return { view, ...Object.fromEntries(FIELDS.map((name) => [name, fields.get(name) || undefined])) };
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useLayoutEffect(() => {
    const move = (): void => setPlace(currentPlace());
    addEventListener("hashchange", move);
    return () => removeEventListener("hashchange", move);
  }, []);
  return place;
}
