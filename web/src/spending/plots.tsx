import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Spending } from "../../../src/core/spending.ts";
import { inPercent, ticksTo } from "../timeline/scale.ts";
import { type Measure, sumOf, sumsBy } from "./sums.ts";

const HUES = ["model", "tool", "wait", "compaction"];
const NAMES_SHOWN = 8;
const OTHERS = "All others";

interface Props {
  rows: Spending[];
  measure: Measure;
}

/** A column for each day, stacked by model. */
export function DayPlot({ rows, measure, days }: Props & { days: string[] }): JSX.Element {
  const [chosen, setChosen] = useState<number>();
  const at = Math.min(chosen ?? days.length, days.length - 1);
  const models = sumsBy(rows, ({ model }) => model, measure).map(([model]) => model);
  const named = models.slice(0, HUES.length);
  const series = models.length > named.length ? [...named, OTHERS] : named;
  const columns = days.map((day) => {
    const own = rows.filter((row) => row.day === day);
    const sums = new Map(sumsBy(own, ({ model }) => (named.includes(model) ? model : OTHERS), measure));
    return { day, sums, total: sumOf(own, measure.of) };
  });
  const top = Math.max(...columns.map(({ total }) => total)) || 1;
  const ticks = ticksTo(top / measure.unit, 4).map((tick) => tick * measure.unit);
  const { day, sums = [], total = 0 } = columns[at] ?? {};
  const parts = [...sums].map(([model, amount]) => `${model} ${measure.show(amount)}`);
  const caption = [`${day}: ${measure.show(total)}`, ...parts].join(" · ");

  function onPointerMove({ clientX, currentTarget }: { clientX: number; currentTarget: HTMLElement }): void {
    const { left, width } = currentTarget.getBoundingClientRect();
    setChosen(Math.max(0, Math.floor(((clientX - left) / width) * days.length)));
  }

  return (
    <figure class="plot days">
      <ul class="legend">
        {series.map((name, i) => (
          <li key={name} class={HUES[i] ?? "mark"}>
            {name}
          </li>
        ))}
      </ul>
      <div class="plot-area" onPointerMove={onPointerMove}>
        {ticks.map((tick) => (
          <span key={tick} class="plot-tick" style={{ bottom: inPercent(tick / top) }} aria-hidden="true">
            <span>{measure.show(tick)}</span>
          </span>
        ))}
        <div class="columns" aria-hidden="true">
          {columns.map(({ day, sums }, index) => (
            <div key={day} class={index === at ? "chosen" : undefined}>
              {series.map((name, i) => (
                <span key={name} class={HUES[i] ?? "mark"} style={{ height: inPercent((sums.get(name) ?? 0) / top) }} />
              ))}
            </div>
          ))}
        </div>
        <input
          type="range"
          min={0}
          max={days.length - 1}
          value={at}
          aria-label="Spending on each day"
          aria-valuetext={caption}
          onInput={(event) => setChosen(event.currentTarget.valueAsNumber)}
        />
      </div>
      <p class="plot-ends hint" aria-hidden="true">
        <span>{days[0]}</span>
        <span>{days.at(-1)}</span>
      </p>
      <figcaption>{caption}</figcaption>
    </figure>
  );
}

export function Shares(props: Props & { title: string; nameOf(row: Spending): string }): JSX.Element {
  const { rows, measure, title, nameOf } = props;
  const all = sumsBy(rows, nameOf, measure);
  const sums = all.slice(0, NAMES_SHOWN);
  if (all.length > NAMES_SHOWN)
    sums.push([OTHERS, all.slice(NAMES_SHOWN).reduce((sum, [, amount]) => sum + amount, 0)]);
  const most = Math.max(...sums.map(([, amount]) => amount)) || 1;
  return (
    <section class="card" aria-label={title}>
      <h2 class="card-title">{title}</h2>
      <ul class="shares">
        {sums.map(([name, amount]) => (
          <li key={name} class="model">
            <bdi>{name}</bdi>
            <span class="row-time">{amount > 0 ? measure.show(amount) : "none known"}</span>
            <span class="meter">
              <span style={{ width: inPercent(amount / most) }} />
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}
