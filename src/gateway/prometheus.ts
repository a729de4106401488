// The Prometheus text format, version 0.0.4.
export type Labels = Readonly<Record<string, string | number>>;

/** Labels can come from a request, so a metric's series are capped; the rest are counted as "other". */
const MOST_SERIES = 500;

function labelText(labels: Labels): string {
  const quote = (value: string | number): string => String(value).replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${quote(value)}"`);
  return pairs.length > 0 ? `{${pairs.join(",")}}` : "";
}

export function family(name: string, type: string, help: string, samples: Iterable<[string, number]>): string {
  const lines = [...samples].map(([series, value]) => `${name}${series} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

export class Counter {
  readonly #name: string;
  readonly #help: string;
  readonly #values = new Map<string, number>();

  constructor(name: string, help: string) {
    this.#name = name;
    this.#help = help;
  }

  add(labels: Labels, amount = 1): void {
    let series = labelText(labels);
    if (!this.#values.has(series) && this.#values.size >= MOST_SERIES) {
      series = labelText(Object.fromEntries(Object.keys(labels).map((name) => [name, "other"])));
    }
    this.#values.set(series, (this.#values.get(series) ?? 0) + amount);
  }

  text(): string {
    return family(this.#name, "counter", this.#help, this.#values);
  }
}

const BOUNDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, Number.POSITIVE_INFINITY];

export class Durations {
  readonly #name: string;
  readonly #help: string;
  readonly #buckets = BOUNDS.map((bound) => ({ bound, count: 0 }));
  #sum = 0;

  constructor(name: string, help: string) {
    this.#name = name;
    this.#help = help;
  }

  add(ms: number): void {
    this.#sum += ms / 1000;
    for (const bucket of this.#buckets) if (ms / 1000 <= bucket.bound) bucket.count++;
  }

  text(): string {
    const buckets = this.#buckets.map(({ bound, count }): [string, number] => [
      `_bucket${labelText({ le: Number.isFinite(bound) ? bound : "+Inf" })}`,
      count,
    ]);
    const count = this.#buckets.at(-1)?.count ?? 0;
    return family(this.#name, "histogram", this.#help, [...buckets, ["_sum", this.#sum], ["_count", count]]);
  }
}
