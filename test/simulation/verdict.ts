// What must hold once a job is over.
import { callsOf, textOf } from "../../src/core/messages.ts";
import type { RunResult } from "../../src/core/run.ts";
import { totalTokens } from "../../src/core/usage.ts";
import { TO_MODEL } from "../../src/loop/instructions.ts";
import type { ScriptedRequest } from "../../src/testing/index.ts";
import { accountOf } from "./limits.ts";
import { ANSWER, FIRST_HALF, PROMPT } from "./model.ts";
import { jobOf, type Task } from "./plan.ts";
import { SESSION, type World } from "./world.ts";

export function checkEffects(world: World): void {
  const owners = new Map<string, string>();
  for (const [id, effects] of world.effects) {
    const keys = effects.map(({ key }) => key);
    const isReplaySafe = effects.every(({ replaySafe }) => replaySafe);
    world.check(keys.length === 1 || (isReplaySafe && world.disturbed), `a side effect was repeated: ${id}`);
    world.check(new Set(keys).size === 1, "a call's idempotency key changed");
    for (const key of keys) {
      world.check((owners.get(key) ?? id) === id, "two calls share an idempotency key");
      owners.set(key, id);
    }
  }
}

/** A window that the config does not tell, or an estimate that is too low, may overflow. Nothing else may be refused. */
export function checkRequests(world: World, requests: readonly ScriptedRequest[]): void {
  for (const { api, rejected } of requests) {
    world.seen.add(api);
    world.check(!rejected || rejected.includes("overflows"), `${api} rejected a request: ${rejected}`);
  }
}

export function checkCompletion(world: World, result: RunResult, requests: readonly ScriptedRequest[]): void {
  const entries = world.entriesOf(SESSION);
  const replies = entries.filter((entry) => entry.type === "reply");
  const wasSplit = textOf(replies.at(-2)?.message.content ?? []) === FIRST_HALF;
  world.check(result.text === (wasSplit ? FIRST_HALF : "") + ANSWER, `the answer is wrong: ${result.text}`);
  const last = entries.at(-1);
  world.check(
    last?.type === "run.end" && last.result.status === "completed",
    "the journal does not end with the result",
  );
  const reports = world.stored.filter(({ entry }) => "attempt" in entry || entry.type === "run.end");
  world.check(!JSON.stringify(reports).includes("secret-key"), "the journal holds a key");

  const prompts = entries.flatMap((entry) =>
    entry.type === "message" && textOf(entry.message.content) === PROMPT ? entry.message : [],
  );
  world.check(
    new Set(prompts.map((prompt) => "runId" in prompt && prompt.runId)).size === prompts.length,
    "the prompt was sent twice",
  );

  for (const steer of world.steers) {
    const mentions = requests.map(({ messages }) =>
      messages.reduce((sum, { text }) => sum + text.split(steer).length - 1, 0),
    );
    world.check(mentions.includes(1), "a steering message never reached the model, or came twice");
    world.seen.add("steering");
  }

  // A crash can lose a child's record of spending after its parent has been charged, but never the reverse.
  const excess = totalTokens(result.usage) - accountOf(world).spent.maxTokens;
  world.check(excess === 0 || (excess > 0 && world.disturbed), "the result's usage is not what was spent");

  const told = resultsByTask(world);
  for (const task of world.tasks.values()) checkWhatWasTold(world, task, told.get(task.id) ?? []);
}

/** What the model was told about each task's calls. */
function resultsByTask(world: World): Map<string, string[]> {
  const taskOfCall = new Map<string, string>();
  const told = new Map<string, string[]>();
  for (const { sessionId, entry } of world.stored) {
    if (sessionId !== SESSION) world.seen.add("child run");
    if (entry.type === "reply") {
      for (const call of callsOf(entry.message)) taskOfCall.set(`${sessionId} ${call.id}`, `${call.arguments.task}`);
    } else if (entry.type === "tool.end") {
      if (textOf(entry.message.content) === TO_MODEL.duplicate) continue;
      const id = taskOfCall.get(`${sessionId} ${entry.message.toolCallId}`) ?? "";
      told.set(id, [...(told.get(id) ?? []), textOf(entry.message.content)]);
    }
  }
  return told;
}

function checkWhatWasTold(world: World, task: Task, results: string[]): void {
  const [result] = results;
  const ran = [...world.effects.keys()].some((id) => id === task.id || id.startsWith(jobOf(task.id)));
  const { plan } = world;
  // A child may be stopped by a storm, or left behind by a new message.
  const mayBeLeft = !task.id.startsWith("main#") && (plan.weather === "storm" || world.disturbed);
  world.check(results.length === 1 || (results.length === 0 && mayBeLeft), `${task.id} has ${results.length} results`);
  if (result === undefined) return;

  if (result.startsWith("Not run")) {
    world.check(!ran, "the model was told that a call which ran did not");
    const isRefused = task.tool === "pay" && (!task.approved || plan.approvalMs !== null);
    world.check(isRefused || world.disturbed, `a call was not run for no reason: ${result}`);
  } else if (result.startsWith("Outcome unknown")) {
    world.seen.add("unknown outcome");
    world.check(world.disturbed || task.behaviour === "deaf", "an outcome is unknown for no reason");
  } else if (task.tool !== "delegate") {
    world.check(ran, "the model was told that a call ran, and it did not");
  } else {
    world.check(result === ANSWER || plan.weather === "storm", `a child run failed: ${result.slice(0, 60)}`);
  }
}
