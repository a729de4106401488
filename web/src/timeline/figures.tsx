// A run's totals, and where its time went.
import type { JSX } from "preact";
import { promptTokens, totalTokens } from "../../../src/core/usage.ts";
import type { TimelineView } from "../../../src/http/routes/session-views.ts";
import { cacheHitRate, count, dollars, duration, percent, short } from "../format.ts";
import type { Hue } from "./rows.ts";
import { inPercent } from "./scale.ts";

const USES: [kind: keyof TimelineView["timeMs"], hue: Hue, name: string][] = [
  ["reply", "model", "Model replies"],
  ["tool", "tool", "Tools"],
  ["failure", "failed", "Failed attempts"],
  ["wait", "wait", "Waits"],
  ["compaction", "compaction", "Compactions"],
];

export function Figures({ view: { run, failures } }: { view: TimelineView }): JSX.Element {
  const { usage, peakContext: peak, result } = run;
  const figures = [
    ["Duration", duration(result?.durationMs ?? run.endedAt - run.startedAt), count(run.steps, "step")],
    [
      "Failed attempts",
      count(failures.length),
      result ? count(result.recoveries.length, "recovery", "recoveries") : "so far",
    ],
    ["Tokens", short(totalTokens(usage)), `${short(promptTokens(usage))} in, ${short(usage.output)} out`],
    ["Cache hit rate", percent(cacheHitRate(usage)), `${short(usage.cacheRead)} read from cache`],
    [
      "Peak context",
      peak ? percent(peak.tokens / peak.window) : "–",
      peak ? `${short(peak.tokens)} of ${short(peak.window)}` : "no step yet",
    ],
    usage.costUsd === undefined
      ? ["Cost", "–", "no price is known"]
      : ["Cost", dollars(usage.costUsd), "failures included"],
  ];
  return (
    <dl class="figures card">
      {figures.map(([name, value, note]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <strong>{value}</strong> {note}
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function TimeSpent({ timeMs }: Pick<TimelineView, "timeMs">): JSX.Element {
  const longest = Math.max(1, ...USES.map(([kind]) => timeMs[kind] ?? 0));
  return (
    <ul class="time-spent">
      {USES.map(([kind, hue, name]) => (
        <li key={kind} class={hue}>
          <span>{name}</span>
          <span class="meter">
            <span style={{ width: inPercent((timeMs[kind] ?? 0) / longest) }} />
          </span>
          <span class="row-time">{timeMs[kind] ? duration(timeMs[kind]) : "none"}</span>
        </li>
      ))}
    </ul>
  );
}
