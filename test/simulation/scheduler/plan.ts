// What a seed asks of the scheduler. Marks name its parts: M for a message, T for a task, and W for the wish for one.

import type { Mode, WhilePaused } from "../../../src/core/run.ts";
import type { Api } from "../../../src/providers/types.ts";
import type { Dice } from "../dice.ts";
import type { WriteFault } from "../plan.ts";

export const DAY_MS = 86_400_000;

/** One line of a durable tool. A `race` is a signal against a sleep; `beside` runs a step during the wait. */
export type Action =
  | { kind: "step"; ms: number; replaySafe: boolean; throws: boolean }
  | { kind: "sleep"; ms: number; beside: boolean }
  | { kind: "signal" | "race"; name: string; ms?: number };

export interface Task {
  id: string;
  sessionId: string;
  /** `pay` needs approval, `ask` is external, `flow` is durable, `delegate` is a child agent, `crash` kills its worker. */
  tool: "send" | "pay" | "ask" | "flow" | "delegate" | "crash";
  ms: number;
  actions: Action[];
  children: Task[];
  verdict: "approve" | "change" | "deny";
  /** From hearing of its wait to answering it. */
  answerMs: number;
}

export interface Message {
  id: string;
  sessionId: string;
  /** After the session's message before it. */
  afterMs: number;
  /** `steer_run` goes through `runs.steer`, to the run of the message before it. */
  mode: Mode | "steer_run";
  whilePaused: WhilePaused;
  delayMs?: number;
  isSentTwice: boolean;
  abortAfterMs?: number;
  resumesAfterAbort: boolean;
  tasks: Task[];
}

export interface SignalPlan {
  id: string;
  name: string;
  afterMs: number;
  /** When it is sent a second time. */
  againMs?: number;
}

export type Version = "first" | "renamed steps" | "no agent";
export type Fault = Omit<WriteFault, "kind"> & { kind: WriteFault["kind"] | "freeze" };

export interface Plan {
  api: Api;
  /** One worker has its inbox to itself, as on files. More share it, as on a database. */
  workers: number;
  lanes: number;
  /** The most that a read or a write of the store takes. */
  storeMs: number;
  restartMs: number;
  approvalMs: number | null;
  /** Whether the model asks again for a call that still waits. */
  isImpatient: boolean;
  /** Whether its replies soon fill the window. */
  isWordy: boolean;
  sessions: { id: string; messages: Message[]; signals: SignalPlan[] }[];
  /** Each closes the workers in turn, and starts new ones. */
  deploys: { afterMs: number; version: Version; drainMs: number }[];
  faults: Fault[];
}

/** Few distinct times, and a little noise, so that things often fall together. */
const TIMES = [0, 0, 0, 10, 100, 100, 1_000, 1_000, 5_000, 40_000];

export function drawPlan(dice: Dice): Plan {
  const time = (): number => dice.pick(TIMES) + dice.pick([0, 0, dice.between(0, 30)]);
  const maybe = (chance: number): number | undefined => (dice.chance(chance) ? time() : undefined);
  let marks = 0;
  let mayCrash = dice.chance(0.05);
  // Most faults need only two things to meet, and a small job is cheap.
  let tasksLeft = dice.pick([1, 1, 1, 2, 2, 3, 5]);

  function drawAction(): Action {
    const name = dice.pick(["paid", "paid", "signed"]);
    const kind = dice.pick(["step", "step", "step", "sleep", "signal", "signal", "race"] as const);
    if (kind === "step")
      return { kind, ms: dice.pick([0, 100]), replaySafe: dice.chance(0.3), throws: dice.chance(0.1) };
    if (kind === "sleep") return { kind, ms: dice.chance(0.02) ? 3 * DAY_MS : time(), beside: dice.chance(0.3) };
    return { kind, name, ms: maybe(kind === "race" ? 1 : 0.4) };
  }

  function drawTask(sessionId: string, depth: number): Task {
    tasksLeft--;
    const crashes = mayCrash && dice.chance(0.4);
    if (crashes) mayCrash = false;
    const tools = ["send", "pay", "pay", "ask", "flow", "flow", "flow", depth < 2 ? "delegate" : "send"] as const;
    const tool = crashes ? "crash" : dice.pick(tools);
    return {
      id: `T${++marks}`,
      sessionId,
      tool,
      ms: dice.pick([0, 100, 1_000]),
      actions: tool === "flow" ? dice.several(1, 3, drawAction) : [],
      children: tool === "delegate" ? dice.several(1, tasksLeft > 0 ? 2 : 1, () => drawTask(sessionId, depth + 1)) : [],
      verdict: dice.pick(["approve", "approve", "change", "deny"]),
      answerMs: time(),
    };
  }

  function drawMessage(sessionId: string, index: number): Message {
    const modes = ["followup", "followup", "collect", "collect", "steer", "steer_run", "interrupt"] as const;
    const mode = index === 0 ? dice.pick(["followup", "collect", "steer"] as const) : dice.pick(modes);
    return {
      id: `M${++marks}`,
      sessionId,
      afterMs: time(),
      mode,
      whilePaused: dice.pick(["wait", "wait", "answer", "answer", "replace"]),
      delayMs: mode === "steer_run" ? undefined : maybe(0.1),
      isSentTwice: dice.chance(0.1),
      abortAfterMs: maybe(0.12),
      resumesAfterAbort: dice.chance(0.5),
      tasks: dice.several(index === 0 ? 1 : 0, Math.max(index === 0 ? 1 : 0, Math.min(tasksLeft, 2)), () =>
        drawTask(sessionId, 0),
      ),
    };
  }

  const sessions = dice.several(1, mayCrash ? 3 : dice.pick([1, 1, 1, 1, 1, 2]), (number) => {
    const id = `session-${number}`;
    const messages = dice.several(1, number === 0 ? dice.pick([3, 4]) : 2, (index) => drawMessage(id, index));
    const names = tasksOf(messages).flatMap(({ actions }) =>
      actions.flatMap((action) => ("name" in action ? action.name : [])),
    );
    const signals = names.map((name) => ({ id: `S${++marks}`, name, afterMs: time(), againMs: maybe(0.3) }));
    return { id, messages, signals };
  });
  const drawFault = (): Fault => ({
    write: dice.between(1, 24),
    kind: dice.pick(["crash", "crash", "error", "freeze"]),
    when: dice.pick(["before", "torn", "after"]),
    keep: dice.between(1, 3),
  });
  const drawDeploy = (): Plan["deploys"][number] => ({
    afterMs: time(),
    version: dice.pick(["first", "first", "renamed steps", "no agent"]),
    drainMs: dice.pick([0, 0, 500]),
  });
  return {
    api: dice.pick(["openai-chat", "openai-responses", "anthropic", "gemini"]),
    workers: dice.pick([1, 2]),
    lanes: dice.pick([1, 4, 4]),
    storeMs: dice.pick([0, 5, 20]),
    restartMs: dice.pick([10, 1_000, 1_000, 60_000]),
    approvalMs: dice.pick([null, null, 100, 1_000, 5_000]),
    isImpatient: dice.chance(0.3),
    isWordy: dice.chance(0.15),
    sessions,
    deploys: dice.chance(0.25) ? dice.several(1, 2, drawDeploy) : [],
    faults: dice.chance(0.6) ? dice.several(1, 2, drawFault) : [],
  };
}

export function tasksOf(messages: readonly Message[]): Task[] {
  return messages.flatMap(({ tasks }) => tasks.flatMap(withChildren));
}

export function withChildren(task: Task): Task[] {
  return [task, ...task.children.flatMap(withChildren)];
}
