// A run's totals, and where its time went.
import type { JSX } from "preact";
import { promptTokens, totalTokens } from "../../../src/core/usage.ts";
import type { RunOutline, TimelineView } from "../../../src/http/routes/view-types.ts";
import { cacheHitRate, count, duration, percent, short, spending } from "../format.ts";
import type { Hue } from "./rows.ts";
import { inPercent } from "./scale.ts";

const USES: [kind: keyof TimelineView["timeMs"], hue: Hue, name: string][] = [
  ["reply", "model", "Model replies"],
  ["tool", "tool", "Tools"],
  ["failure", "failed", "Failed attempts"],
  ["wait", "wait", "Waits"],
  ["compaction", "compaction", "Compactions"],
  ["approval", "mark", "Approvals"],
  ["other", "mark", "Other"],
];

export function Figures({ view: { run, failures, failedCalls } }: { view: TimelineView }): JSX.Element {
  const { usage, peakContext: peak, unpricedTokens } = run;
  const figures = [
    ["Duration", duration(run.durationMs), `${count(run.steps, "step")}${run.status === "open" ? " so far" : ""}`],
    [
      "Failed attempts",
      count(failures.length),
      failedCalls.length > 0 ? `and ${count(failedCalls.length, "failed call")}` : "and no failed call",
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
      : [
          "Cost",
          spending(usage, unpricedTokens > 0),
          unpricedTokens > 0 ? `${short(unpricedTokens)} tokens have no price` : "failures included",
        ],
  ];
  return <FigureList figures={figures} />;
}

/** Each is a name, a value and a note. */
export function FigureList({ figures }: { figures: string[][] }): JSX.Element {
  return (
    <dl class="figures card" style={{ "--count": figures.length }}>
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

/** The bars add up to the run's duration. */
export function TimeSpent({ run: { status, endedAt, timeMs, pausedMs, downMs } }: { run: RunOutline }): JSX.Element {
  const longest = Math.max(1, ...Object.values(timeMs));
  // The journal has a pause's length only once it is over.
  const paused =
    status === "paused"
      ? `${duration(pausedMs + Date.now() - endedAt)} paused so far`
      : pausedMs > 0 && `${duration(pausedMs)} paused`;
  const away = [paused, downMs > 0 && `${duration(downMs)} down`].filter(Boolean);
  return (
    <>
      <ul class="time-spent">
        {USES.filter(([use, hue]) => hue !== "mark" || timeMs[use]).map(([use, hue, name]) => (
          <li key={use} class={hue}>
            <span>{name}</span>
            <span class="meter">
              <span style={{ width: inPercent((timeMs[use] ?? 0) / longest) }} />
            </span>
            <span class="row-time">{timeMs[use] ? duration(timeMs[use]) : "none"}</span>
          </li>
        ))}
      </ul>
      {away.length > 0 && <p class="hint time-away">Not counted: {away.join(", ")}.</p>}
    </>
  );
}
