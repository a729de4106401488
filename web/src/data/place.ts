// Where the reader is, kept in the fragment so that every page has a link.
import { useLayoutEffect, useState } from "preact/hooks";

const VIEWS = ["timeline", "health", "new"] as const;

export interface Place {
  session?: string;
  view?: (typeof VIEWS)[number];
  run?: string;
}

export function linkTo(place: Place): string {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value !== undefined))}`;
}

function currentPlace(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  const view = VIEWS.find((name) => name === fields.get("view"));
  return { session: fields.get("session") || undefined, view, run: fields.get("run") || undefined };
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
