import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ContextPoint } from "../../../src/http/routes/view-types.ts";
import { count, dollars, percent, short } from "../format.ts";
import { isTouchScreen } from "../parts/device.ts";
import { Empty } from "../parts/states.tsx";
import { inPercent, ticksTo } from "./scale.ts";

/** A window more than this many times the largest prompt would flatten the plot, so it is left above the top. */
const FARTHEST_WINDOW = 5;
const HEADROOM = 1.15;

interface Props {
  points: ContextPoint[];
  onSeek(itemIndex: number): void;
}

function describe({ step, tokens, window, cacheRead, costUsd }: ContextPoint): string {
  const cost = costUsd === undefined ? "" : ` · ${dollars(costUsd)} so far`;
  const cached = percent(Math.min(1, cacheRead / Math.max(1, tokens)));
  return `Step ${count(step)}: ${count(tokens)} of ${count(window)} tokens (${percent(tokens / window)}) · ${cached} cached${cost}`;
}

/** Each point is a level stretch, in a box of one unit for each point by 100. */
function stairs(points: ContextPoint[], shareOf: (point: ContextPoint) => number): string {
  return points.map((point, i) => `${i},${(100 - shareOf(point) * 100).toFixed(1)} h1`).join(" L");
}

export function ContextPlot({ points, onSeek }: Props): JSX.Element {
  const [chosen, setChosen] = useState<number>();
  const at = Math.min(chosen ?? points.length, points.length - 1);
  const point = points[at];
  if (!point) return <Empty title="No step has finished">The plot starts with the model's first reply.</Empty>;

  const peak = Math.max(1, ...points.map(({ tokens }) => tokens));
  const near = points.map(({ window }) => window).filter((window) => window <= peak * FARTHEST_WINDOW);
  const top = Math.max(peak, ...near) * HEADROOM;
  const offTop = near.length > 0 ? " (partly off the top)" : ` (${short(point.window)}, off the top)`;
  const spent = points.at(-1)?.costUsd ?? 0;
  const used = stairs(points, ({ tokens }) => tokens / top);
  const area = (line: string): string => `M0,100 L${line} V100z`;

  function onPointerMove({ clientX, currentTarget }: { clientX: number; currentTarget: HTMLElement }): void {
    const { left, width } = currentTarget.getBoundingClientRect();
    setChosen(Math.max(0, Math.floor(((clientX - left) / width) * points.length)));
  }

  return (
    <figure class="plot">
      <ul class="legend">
        <li class="model">Prompt</li>
        <li class="tool">Cached</li>
        <li class="failed dashed">Window{near.length < points.length && offTop}</li>
        {spent > 0 && <li class="wait line">Cost, rising to {dollars(spent)}</li>}
      </ul>
      <div class="plot-area" onPointerMove={onPointerMove}>
        {ticksTo(top, 5).map((tick) => (
          <span key={tick} class="plot-tick" style={{ bottom: inPercent(tick / top) }} aria-hidden="true">
            <span>{short(tick)}</span>
          </span>
        ))}
        <svg viewBox={`0 0 ${points.length} 100`} preserveAspectRatio="none" aria-hidden="true">
          <rect class="cursor" x={at} width={1} height={100} />
          <path class="model area" d={area(used)} />
          <path class="tool area" d={area(stairs(points, ({ cacheRead }) => cacheRead / top))} />
          <path class="model line" d={`M${used}`} />
          <path class="failed line dashed" d={`M${stairs(points, ({ window }) => Math.min(1.1, window / top))}`} />
          {spent > 0 && (
            <path class="wait line" d={`M${stairs(points, ({ costUsd = 0 }) => costUsd / spent / HEADROOM)}`} />
          )}
        </svg>
        <input
          type="range"
          min={0}
          max={points.length - 1}
          value={at}
          aria-label="Context at each step"
          aria-valuetext={describe(point)}
          title="Click, or press Enter, to find this step in the waterfall"
          onInput={(event) => setChosen(event.currentTarget.valueAsNumber)}
          onKeyDown={({ key }) => key === "Enter" && onSeek(point.item)}
          onClick={() => isTouchScreen() || onSeek(point.item)}
        />
      </div>
      <figcaption>{describe(point)}</figcaption>
    </figure>
  );
}
