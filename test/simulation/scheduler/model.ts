// A model with no memory: it makes each call that its prompt wishes for and does not show as made.
import {
  type ScriptedRequest,
  type ScriptedTransport,
  scriptedTransport,
  type Turn,
} from "../../../src/testing/index.ts";
import { isSideRequest } from "../model.ts";
import type { Message, Task } from "./plan.ts";
import type { World } from "./world.ts";

/** A few long replies fill it. */
const WINDOW = 4_000;
const PADDING = Array.from({ length: 1_000 }, (_, index) => index).join(" ");
const MARKS = /\b[MWT]\d+\b/g;
const LATE_RESULT = /"(T\d+)"\}\), which was waiting, has ended/g;

export const wishesFor = (tasks: readonly Task[]): string => tasks.map(({ id }) => id.replace("T", "W")).join(" ");

export function promptOf({ id, tasks }: Message): string {
  return `${id} ${wishesFor(tasks)}`;
}

export function simulatedModel(world: World): ScriptedTransport {
  const { plan, clock } = world;
  const dice = world.dice.split();
  const callFor = (id: string) => ({ name: world.tasks.get(id)?.tool ?? "", args: { task: id } });

  function reply(request: ScriptedRequest): Turn {
    const marks = new Set(request.text.match(MARKS));
    for (const mark of marks) world.heard.add(mark);
    const waiting = hearResults(world, request);
    if (request.text.includes("}): Still waiting")) world.seen.add("compaction during a wait");
    if (isSideRequest(request)) return `So far: ${[...marks].join(" ")}`;

    const wished = [...marks].filter((mark) => mark.startsWith("W")).map((mark) => mark.replace("W", "T"));
    const due = wished.filter((id) => !marks.has(id)).slice(0, dice.pick([1, 3, 3]));
    if (plan.isImpatient && waiting.length > 0 && request.messages.at(-1)?.role === "user" && dice.chance(0.7)) {
      world.seen.add("a waiting call was asked for again");
      due.push(dice.pick(waiting));
    }
    const delayMs = dice.pick([0, 100, 1_000]);
    return due.length > 0
      ? { text: plan.isWordy ? PADDING : "", calls: due.map(callFor), delayMs }
      : { text: "That is all.", delayMs };
  }

  return scriptedTransport({
    api: plan.api,
    contextWindow: WINDOW,
    clock,
    script(request) {
      const turn = reply(request);
      world.stir("request", () => [request.messages.at(-1)?.text.slice(0, 150), turn]);
      return turn;
    },
  });
}

/** Notes the results that the request shows, and returns the tasks that it shows as still waiting. */
function hearResults(world: World, { messages, text }: ScriptedRequest): string[] {
  const taskOfCall = new Map(messages.flatMap(({ calls }) => calls.map(({ id, args }) => [id, `${args.task}`])));
  const waiting = new Map<string, string>();
  for (const message of messages) {
    const task = taskOfCall.get(message.callId ?? "");
    if (task && message.text.includes("Still waiting")) {
      if (!message.text.includes("already made")) waiting.set(task, message.text);
    } else if (task) world.heard.add(`${task} ended`);
  }
  for (const [, task = ""] of text.matchAll(LATE_RESULT)) {
    world.heard.add(`${task} ended`);
    waiting.delete(task);
  }
  for (const [task, told] of waiting) {
    world.seen.add("a waiting call was shown to the model");
    // A worker that thaws still sends the request that it had ready, and cannot store the reply.
    const isTrue = !told.includes("It has not run") || !world.effects.has(task);
    world.check(isTrue || world.seen.has("freeze"), "a call that ran was shown as waiting");
  }
  return [...waiting.keys()];
}
