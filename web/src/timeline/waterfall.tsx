import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { isFailedCall } from "../../../src/runner/sessions/projection/queries.ts";
import type { TimelineItem } from "../../../src/runner/sessions/timeline.ts";
import { useKeyNames } from "../data/keys.ts";
import { clockTime, duration } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Exact, Fold } from "../parts/text.tsx";
import { Details } from "./details.tsx";
import { rowOf } from "./rows.ts";
import { inPercent, type TimeScale, timeScaleOf } from "./scale.ts";

const MOVES: Record<string, (at: number, rows: number) => number> = {
  ArrowDown: (at) => at + 1,
  ArrowUp: (at) => at - 1,
  Home: () => 0,
  End: (_, rows) => rows - 1,
};

/** Each request is a new object. */
export interface Sought {
  index: number;
  /** A search leaves the focus where the typing is. */
  focus: "on_row" | "in_box";
}

interface Props {
  items: TimelineItem[];
  offset: number;
  /** The row to scroll to once it is in view. */
  sought: Sought | undefined;
  loadText(index: number): Promise<string>;
}

export function Waterfall({ items, offset, sought, loadText }: Props): JSX.Element {
  const nameOfKey = useKeyNames();
  const list = useRef<HTMLOListElement>(null);
  const scale = timeScaleOf(items);
  const rows = (): HTMLElement[] => [...(list.current?.querySelectorAll("summary") ?? [])];
  const isInView = sought !== undefined && sought.index >= offset && sought.index < offset + items.length;

  useLayoutEffect(() => {
    const row = isInView ? rows()[sought.index - offset] : undefined;
    if (sought?.focus === "on_row") row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: "center" });
  }, [sought, isInView]);

  function onKeyDown(event: KeyboardEvent): void {
    const all = rows();
    const at = all.indexOf(event.target as HTMLElement);
    const to = MOVES[event.key]?.(at, all.length);
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    all[to]?.focus();
  }

  return (
    <div class="waterfall" style={{ "--tick": inPercent((scale.ticks[1] ?? scale.spanMs) / scale.spanMs) }}>
      <div class="axis" aria-hidden="true">
        <span class="axis-start">From {clockTime(items[0]?.startedAt ?? 0)}</span>
        <span class="track">
          {scale.ticks.map((tick) => (
            <span key={tick} style={{ left: inPercent(tick / scale.spanMs) }}>
              {tick ? duration(tick) : "0"}
            </span>
          ))}
        </span>
      </div>
      <ol ref={list} aria-label="What happened, in order" onKeyDown={onKeyDown}>
        {items.map((item, i) => (
          <li key={offset + i} class={offset + i === sought?.index ? "sought" : undefined}>
            <Fold class={`row ${rowOf(item).hue}`} summary={<Line item={item} scale={scale} nameOfKey={nameOfKey} />}>
              <Details item={item} loadText={() => loadText(offset + i)} />
            </Fold>
          </li>
        ))}
      </ol>
    </div>
  );
}

function Line(props: { item: TimelineItem; scale: TimeScale; nameOfKey(key: string): string }): JSX.Element {
  const { item, scale, nameOfKey } = props;
  const { icon, title, detail, key, flag, quote, decision } = rowOf(item);
  const ms = item.endedAt - item.startedAt;
  const from = scale.shareAt(item.startedAt);
  return (
    <>
      <span class="row-name">
        <Icon name={icon} />
        <strong>{title}</strong>
        {detail && ("args" in item ? <Exact text={detail} /> : <bdi>{detail}</bdi>)}
        {key && <span class="chip">{nameOfKey(key)}</span>}
        {flag && <span class={isFailedCall(item) || item.kind === "reply" ? "chip flag" : "chip"}>{flag}</span>}
      </span>
      <span class="track">
        <span
          class="bar"
          style={{ "--from": inPercent(from), "--length": inPercent(scale.shareAt(item.endedAt) - from) }}
        />
      </span>
      <span class="row-time">{ms > 0 && duration(ms)}</span>
      {(quote || decision) && (
        <span class="row-why">
          {quote && <q dir="auto">{quote}</q>}
          {decision && (
            <span class="decision">
              <Icon name="arrow" /> {decision}
            </span>
          )}
        </span>
      )}
    </>
  );
}
