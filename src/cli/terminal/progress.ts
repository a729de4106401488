import type { RunEvent } from "../../core/events.ts";
import { util } from "../../core/node.ts";
import type { RunResult, RunStatus } from "../../core/run.ts";
import { describeRemedy } from "../../runner/sessions/projection/words.ts";
import type { FileChange } from "../../tools/builtins/types.ts";
import { print } from "../output.ts";
import { type Colour, isLive } from "./colour.ts";
import { callSummary, count, duration, oneLine, spending } from "./format.ts";
import type { Screen } from "./screen.ts";

type EventOf<Type extends RunEvent["type"]> = Extract<RunEvent, { type: Type }>;

const STATUS_COLOURS: Record<RunStatus, Colour> = {
  completed: "green",
  blocked: "red",
  paused: "yellow",
  aborted: "yellow",
};

/** By reason, where the event's own message is addressed to the model, or too long for a line. */
const FAULTS = new Map([
  ["leaked_call", "The model wrote a tool call as text, which is not run."],
  ["announced_action", "The model said what it would do, and made no call."],
  ["overlooked_tools", "The model said that it cannot reach the files."],
  ["tool_loop", "The model keeps making the same calls, with the same results."],
]);

export interface ProgressOptions {
  /** Whether stdout is for the answer, and not for JSON. */
  answer: boolean;
  /** Only notices, and why a run did not complete. */
  quiet?: boolean;
}

/** Shows one run to a person. */
export class Progress {
  readonly screen: Screen;
  /** By call id, what a `write` or an `edit` would do. */
  readonly changes = new Map<string, FileChange>();
  /** The change that the person was last asked about, which need not be shown again. */
  reviewed: FileChange | undefined;
  /** The calls that the person has just refused. What the model is told of that is no news to them. */
  readonly denied = new Set<string>();
  readonly #options: ProgressOptions;
  readonly #streams: boolean;
  /** By call id. */
  readonly #running = new Map<string, string>();
  /** The text of the replies that are on the screen, and of the attempt that is under way. */
  #shown = "";
  #attemptText = "";
  #activity = "";

  constructor(screen: Screen, options: ProgressOptions) {
    this.screen = screen;
    this.#options = options;
    this.#streams = options.answer && !options.quiet && isLive("stdout");
  }

  output(text: string): void {
    if (!this.#options.quiet) this.screen.live?.output(text);
  }

  show(event: RunEvent): void {
    if (event.type === "notice") this.screen.line(oneLine(event.message, 1000), "yellow");
    if (event.type === "tool.end" && this.#options.quiet) this.changes.delete(event.callId);
    if (this.#options.quiet) return;
    switch (event.type) {
      case "attempt.start":
        this.#attemptText = "";
        this.#busy(`waiting for ${oneLine(event.model)}`);
        break;
      case "reasoning.delta":
        this.#activity = "thinking";
        break;
      case "text.delta":
        this.#activity = "writing";
        if (!this.#streams) break;
        this.#attemptText += event.text;
        this.screen.live?.stream(event.text);
        break;
      case "attempt.end":
        this.#shown += this.#attemptText;
        this.screen.live?.keep();
        break;
      case "attempt.discarded":
        this.screen.live?.takeBack();
        break;
      case "recovery":
        this.#showRecovery(event);
        break;
      case "tool.start":
        this.#running.set(event.callId, callSummary(event.tool, event.args));
        this.#showRunning();
        break;
      case "tool.progress":
        this.#showToolProgress(event);
        break;
      case "tool.end":
        this.#showToolEnd(event);
        break;
      case "compaction.start":
        this.#busy(`compacting ${count(event.tokens, "token")}`);
        break;
      case "compaction.end":
        this.screen.line(`≡ ${describeCompaction(event)}`, "cyan");
        break;
    }
  }

  /** The answer, unless it has been streamed, then why the run stopped, and the closing line. */
  finish(result: RunResult): void {
    const { screen } = this;
    screen.live?.status(undefined);
    screen.live?.keep();
    screen.live?.endOutput();
    const answer = result.text.trim();
    if (this.#options.answer && answer && !this.#shown.trimEnd().endsWith(answer)) print(result.text.trimEnd());
    if (result.status !== "completed" && result.message) screen.line(result.message);
    if (this.#options.quiet) return;
    const status = result.reason ? `${result.status} (${result.reason})` : result.status;
    const figures = [count(result.steps, "step"), spending(result.usage), duration(result.durationMs)];
    screen.line([status, ...figures].join(" · "), STATUS_COLOURS[result.status]);
  }

  #busy(activity: string): void {
    const since = Date.now();
    this.#activity = activity;
    this.screen.live?.status(() => `${this.#activity} · ${Math.floor((Date.now() - since) / 1000)} s`);
  }

  #showRecovery({ reason, model, message, action, nextModel, waitMs }: EventOf<"recovery">): void {
    const remedy = describeRemedy(action, nextModel) + (waitMs ? ` (${duration(waitMs)})` : "");
    const cause = [`${reason} on ${model}`, FAULTS.get(reason) ?? oneLine(message, 120)].filter(Boolean).join(": ");
    this.screen.line(oneLine(`↻ ${cause} → ${remedy}`, 500), "yellow");
    if (!waitMs) return;
    const until = Date.now() + waitMs;
    this.screen.live?.status(() => `trying again in ${Math.max(0, Math.ceil((until - Date.now()) / 1000))} s`);
  }

  #showToolProgress({ tool, message, done, total }: EventOf<"tool.progress">): void {
    const amount =
      done === undefined
        ? ""
        : [done, total]
            .filter((n) => n !== undefined)
            .map((n) => Number(n.toFixed(2)))
            .join("/");
    const report = [amount, message].filter(Boolean).join(" ");
    if (report) this.#activity = oneLine(`${report} · ${tool}`);
  }

  #showToolEnd({ callId, tool, args, isError, text, durationMs }: EventOf<"tool.end">): void {
    const call = this.#running.get(callId) ?? callSummary(tool, args);
    this.#running.delete(callId);
    if (isError) this.screen.line(`✗ ${call} · ${this.denied.delete(callId) ? "denied" : oneLine(text, 160)}`, "red");
    else this.screen.line(`✓ ${call} · ${duration(durationMs)}`, "dim");
    this.screen.live?.endOutput();
    const change = this.changes.get(callId);
    if (change && !isError && !util.isDeepStrictEqual(change, this.reviewed)) this.screen.live?.change(change);
    this.changes.delete(callId);
    this.#showRunning();
  }

  #showRunning(): void {
    if (this.#running.size > 0) this.#busy([...this.#running.values()].join(", "));
    else this.screen.live?.status(undefined);
  }
}

export function describeCompaction(report: { method: string; tokensBefore: number; tokensAfter: number }): string {
  if (report.method === "none") return "nothing to compact";
  return `compacted ${count(report.tokensBefore)} tokens to ${count(report.tokensAfter)}, with a ${report.method}`;
}
