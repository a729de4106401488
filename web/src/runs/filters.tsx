import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { RunList } from "../../../src/http/routes/view-types.ts";
import { useCaller } from "../data/caller.ts";
import { linkTo, type Place } from "../data/place.ts";
import { sentence } from "../format.ts";

const STATUSES = ["queued", "running", "paused", "blocked", "aborted", "completed"];

/** The filters are in the address, so a list can be sent to someone. The runs in view suggest their values. */
export function RunFilters({ place, runs }: { place: Place; runs: RunList["runs"] }): JSX.Element {
  const caller = useCaller();
  const names = caller.may("admin") ? (["reason", "agent", "tenant"] as const) : (["reason", "agent"] as const);

  const [typed, setTyped] = useState(place);
  useLayoutEffect(() => setTyped(place), [place]);

  function choose(name: keyof Place, value: string): void {
    location.hash = linkTo({ ...place, [name]: value.trim() || undefined });
  }

  return (
    <search class="fields">
      <label class="field">
        Status
        <select value={place.status ?? ""} onChange={(event) => choose("status", event.currentTarget.value)}>
          <option value="">Any</option>
          {STATUSES.map((status) => (
            <option key={status} value={status}>
              {sentence(status)}
            </option>
          ))}
        </select>
      </label>
      {names.map((name) => {
        const known = [...(name === "agent" ? caller.agents : []), ...runs.flatMap((run) => run[name] ?? [])];
        return (
          <label key={name} class="field">
            {sentence(name)}
            <input
              list={`known-${name}`}
              placeholder="Any"
              autocomplete="off"
              value={typed[name] ?? ""}
              onInput={(event) => setTyped({ ...typed, [name]: event.currentTarget.value })}
              onChange={(event) => choose(name, event.currentTarget.value)}
            />
            <datalist id={`known-${name}`}>
              {[...new Set(known)].map((value) => (
                <option key={value} value={value} />
              ))}
            </datalist>
          </label>
        );
      })}
    </search>
  );
}
