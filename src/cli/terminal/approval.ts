import { isObject } from "../../core/json.ts";
import type { PendingCall } from "../../core/run.ts";
import { write } from "../output.ts";
import { showControls } from "./controls.ts";
import { paint, type Screen } from "./screen.ts";

/** `undefined` pauses the run. */
const ANSWERS: [RegExp, boolean | "always" | undefined][] = [
  [/^y(es)?$/i, true],
  [/^(no?)?$/i, false],
  [/^a(lways)?$/i, "always"],
  [/^l(ater)?$/i, undefined],
];

/** Every argument in full, with nothing hidden: this is what the person agrees to. */
export function describeCall({ tool, args, description }: PendingCall): string {
  const fields = Object.entries(isObject(args) ? args : { arguments: args }).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return `  ${`${name}: ${text}`.replaceAll("\n", "\n  │ ")}`;
  });
  return showControls([`${tool} needs approval${description ? `: ${description}` : ""}`, ...fields].join("\n"));
}

/** Asks the person at the terminal, one question at a time, and remembers "always" for as long as it lives. */
export class Approver {
  readonly #trusted = new Set<string>();
  #turn: Promise<unknown> = Promise.resolve();

  ask(call: PendingCall, screen: Screen, signal: AbortSignal): Promise<boolean | undefined> {
    const answer = this.#turn.then(() => {
      if (signal.aborted) return undefined;
      // A hook that gives a reason is asking about this very call.
      if (this.#trusted.has(call.tool) && !call.description) return true;
      return screen.lend(() => this.#question(call, signal));
    });
    this.#turn = answer.catch(() => {});
    return answer;
  }

  async #question(call: PendingCall, signal: AbortSignal): Promise<boolean | undefined> {
    const { dropTypeahead, readEntry } = await import("./input.ts");
    await dropTypeahead();
    write("stderr", `${paint("bold", describeCall(call))}\n`);
    const onInterrupt = (): void => void process.emit("SIGINT", "SIGINT");
    while (!signal.aborted) {
      const typed = await readEntry("Allow? [y]es, [N]o, [a]lways for this tool, [l]ater: ", { signal, onInterrupt });
      if (typed === undefined) break;
      const match = ANSWERS.find(([pattern]) => pattern.test(typed.trim()));
      if (!match) continue;
      if (match[1] !== "always") return match[1];
      this.#trusted.add(call.tool);
      return true;
    }
    return undefined;
  }
}
