import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { describeFailure } from "../../../src/runner/sessions/projection/words.ts";
import type { HealthRecord } from "../../../src/store/types.ts";
import { useAction } from "../data/action.ts";
import { type HealthMatch, type HealthView, useApi } from "../data/api.ts";
import { keyName } from "../data/keys.ts";
import { useResource } from "../data/resource.ts";
import { count, duration, sentence } from "../format.ts";
import { PageHeader } from "../parts/header.tsx";
import { Empty, Loading, Problem, Warning } from "../parts/states.tsx";
import { Badge } from "../parts/status.tsx";

const POLL_MS = 2000;

type Cooldown = Extract<HealthRecord, { kind: "cooldown" }>;
type Learnt = Extract<HealthRecord, { kind: "lessons" }>;

/** A model or a key, with the records about it. */
interface Subject {
  name: string;
  role: string;
  match: HealthMatch;
  records: HealthRecord[];
  /** A model whose keys are all cooling down. */
  lacksKey?: boolean;
}

const keyOf = (record: HealthRecord): string | undefined => (record.kind === "cooldown" ? record.key : undefined);

function lacksKey(model: string, { keys, records, now }: HealthView): boolean {
  const own = keys.filter(({ provider }) => model.startsWith(`${provider}/`));
  const holding = records.filter((record) => record.until > now && (record.model ?? model) === model);
  return (
    own.length > 0 &&
    own.every(({ provider, key }) => holding.some((record) => record.provider === provider && keyOf(record) === key))
  );
}

function modelsOf(view: HealthView): Subject[] {
  const { models, records } = view;
  const own = records.filter((record) => !keyOf(record));
  return [...new Set([...models, ...own.flatMap(({ model }) => model ?? [])])].map((model, i) => ({
    name: model,
    role: i >= models.length ? "Not in the chain" : i === 0 ? "Primary" : `Fallback ${i}`,
    match: { model },
    records: own.filter((record) => record.model === model),
    lacksKey: lacksKey(model, view),
  }));
}

function keysOf({ keys, records }: HealthView): Subject[] {
  const subjects = new Map<string, Subject>();
  function subjectOf(provider: string, key: string, name: string, role: string): Subject {
    const subject = subjects.get(`${provider} ${key}`) ?? { name, role, match: { provider, key }, records: [] };
    subjects.set(`${provider} ${key}`, subject);
    return subject;
  }
  for (const each of keys)
    subjectOf(each.provider, each.key, `${each.provider} ${keyName(each)}`, `fingerprint ${each.key}`);
  for (const record of records) {
    const key = keyOf(record);
    if (key)
      subjectOf(record.provider, key, `${record.provider} key ${key}`, "A tenant's, or another config's").records.push(
        record,
      );
  }
  return [...subjects.values()];
}

export function Health(): JSX.Element {
  const api = useApi();
  const { data, error, refresh } = useResource(() => api.health(), [], POLL_MS);
  const action = useAction();
  const [outcome, setOutcome] = useState("");

  const reset = (match: HealthMatch): Promise<void> =>
    action.perform(async () => {
      setOutcome(`Forgot ${count((await api.reset(match)).reset, "record")}.`);
      refresh();
    });

  return (
    <>
      <PageHeader title="Keys and models">
        <p class="page-facts">Shared by every process that uses this store. No key is shown whole.</p>
        <div class="page-actions">
          <span class="faint" role="status">
            {outcome}
          </span>
          <button type="button" class="button" aria-disabled={!data?.records.length} onClick={() => reset({})}>
            Reset all
          </button>
        </div>
      </PageHeader>
      {!data &&
        (error ? <Problem title="No report of health" error={error} onRetry={refresh} /> : <Loading what="health" />)}
      <Warning error={data && error} lead="Out of date." />
      <Warning error={action.error} lead="Not reset." />
      {data && (
        <div class="sheet">
          <Subjects title="Models" subjects={modelsOf(data)} now={data.now} onReset={reset}>
            <Empty title="No model is configured" />
          </Subjects>
          <Subjects title="Keys" subjects={keysOf(data)} now={data.now} onReset={reset}>
            <Empty title="No keys">The providers in use have none.</Empty>
          </Subjects>
        </div>
      )}
    </>
  );
}

interface SubjectsProps {
  title: string;
  subjects: Subject[];
  /** The gateway's clock, which the browser's may not match. */
  now: number;
  onReset(match: HealthMatch): void;
  /** Shown when there are no subjects. */
  children: ComponentChildren;
}

function Subjects({ title, subjects, now, onReset, children }: SubjectsProps): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <h2 class="card-title">{title}</h2>
      {subjects.length === 0 && children}
      <ul>
        {subjects.map(({ name, role, match, records, lacksKey }) => {
          const cooldowns = records.filter((record) => record.kind === "cooldown");
          const learnt = records.filter((record) => record.kind === "lessons").filter(({ until }) => until > now);
          const trouble = cooldowns.some(({ until }) => until > now) ? "Cooling down" : lacksKey && "No key is ready";
          return (
            <li key={role + name} class="subject">
              <div class="subject-name">
                <strong class="mono">{name}</strong>
                <span class="faint">{role}</span>
              </div>
              <Badge tone={trouble ? "warn" : "good"}>{trouble || "Ready"}</Badge>
              <div class="subject-records">
                {cooldowns.map((cooldown) => (
                  <CooldownLine key={cooldown.model} cooldown={cooldown} now={now} />
                ))}
                {learnt.length > 0 && <p class="faint">Learnt: {learnt.flatMap(lessonsOf).join("; ")}.</p>}
              </div>
              {records.length > 0 && (
                <button type="button" class="button small" aria-label={`Reset ${name}`} onClick={() => onReset(match)}>
                  Reset
                </button>
              )}
            </li>
          );
        })}
      </ul>
    </section>
  );
}

function CooldownLine({ cooldown, now }: { cooldown: Cooldown; now: number }): JSX.Element {
  const { failures, since, until, key, model, stated, status, message } = cooldown;
  const left = until - now;
  return (
    <div>
      <p>
        <strong>{sentence(describeFailure(cooldown))}</strong>
        {key && model && ` on ${model}`}, {count(failures, "failure")}.{" "}
        <span class="faint">
          {left > 0
            ? `${duration(Math.ceil(left / 1000) * 1000)} left${stated ? ", as the provider asked" : ""}.`
            : "The cooldown is over."}
        </span>
      </p>
      {message && <q dir="auto">{[status, message].filter(Boolean).join(": ")}</q>}
      {left > 0 && <progress max={until - since} value={left} aria-label="Cooldown left" />}
    </div>
  );
}

function lessonsOf({ lessons: { contextWindow, maxOutputTokens, thinking = {}, parameters = {} } }: Learnt): string[] {
  return [
    ...(contextWindow ? [`the window is ${count(contextWindow, "token")}`] : []),
    ...(maxOutputTokens ? [`output is at most ${count(maxOutputTokens, "token")}`] : []),
    ...Object.entries(thinking).map(([from, to]) => `thinking ${from} is ${to ? `sent as ${to}` : "left out"}`),
    ...Object.entries(parameters).map(([name, change]) =>
      change ? `${name} is sent as ${"rename" in change ? change.rename : change.value}` : `${name} is left out`,
    ),
  ];
}
