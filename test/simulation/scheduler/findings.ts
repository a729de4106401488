import type { Clock } from "../../../src/core/clock.ts";

/** What one simulated job has shown. */
export class Findings {
  readonly problems: string[] = [];
  /** The kinds of thing that happened, to show what the runs covered. */
  readonly seen = new Set<string>();
  readonly #print: ((line: string) => void) | undefined;
  readonly #elapsedMs: () => number;

  constructor(clock: Clock, print?: (line: string) => void) {
    const start = clock.now();
    this.#elapsedMs = () => clock.now() - start;
    this.#print = print;
  }

  check(holds: unknown, problem: string): void {
    if (holds || this.problems.includes(problem)) return;
    this.problems.push(problem);
    this.log("PROBLEM", () => problem);
  }

  log(what: string, details: () => unknown): void {
    this.#print?.(`${this.#elapsedMs()} ms ${what} ${JSON.stringify(details())}`);
  }
}
