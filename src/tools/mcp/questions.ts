// Plays a call's rounds, and puts the server's questions to the user in between.
import { setTimeout as delay } from "node:timers/promises";
import {
  type CallToolResult,
  type ElicitRequestParams,
  type ElicitResult,
  isSpecType,
} from "@modelcontextprotocol/client";
import { lenientSchema } from "../schema.ts";
import type { Round, RoundEnd } from "./rounds.ts";

const MOST_ROUNDS = 20;
/** Before a round that the server wants without having asked anything. */
const PAUSE_MS = 250;

/** `problem` says what was wrong with the last answer. */
export type Question = ElicitRequestParams & { server: string; problem?: string };

/** How a call waits. The call may be run again from the top, as long as both give back what they gave before. */
export interface Waits {
  /** Runs `work` at most once. Its value is JSON. */
  step<Value>(name: string, work: () => Promise<Value>): Promise<Value>;
  /** Resolves to `{ action, content? }`, or to `undefined` when nobody answered in time. */
  ask(name: string, question: Question): Promise<unknown>;
}

type Play = (from: Pick<Round, "place" | "answers">) => Promise<RoundEnd>;

export async function playToEnd(server: string, play: Play, waits: Waits | undefined): Promise<CallToolResult> {
  let from: Parameters<Play>[0] = {};
  for (let number = 1; number <= MOST_ROUNDS; number++) {
    const work = async (): Promise<RoundEnd> => {
      if (from.place && !from.answers) await delay(PAUSE_MS);
      return play(from);
    };
    const end = await (waits ? playOnce(`round ${number}`, work, waits) : work());
    if ("result" in end) return end.result;
    const answers: [string, ElicitResult][] = [];
    for (const [key, question] of Object.entries(end.questions)) {
      if (!waits)
        throw new Error(`The call did not finish: nobody can answer the server's question: ${question.message}`);
      answers.push([key, await answerTo({ ...question, server }, `${number}.${answers.length + 1}`, waits)]);
    }
    from = { place: end.place, answers: answers.length > 0 ? Object.fromEntries(answers) : undefined };
  }
  throw new Error(`The call did not finish: the MCP server "${server}" still wanted more after ${MOST_ROUNDS} rounds.`);
}

/** The result is left out of the step's value: it may be large or hold secrets, and is stored once it has been fitted. */
async function playOnce(name: string, work: () => Promise<RoundEnd>, waits: Waits): Promise<RoundEnd> {
  let last: RoundEnd | undefined;
  const asking = await waits.step(name, async () => {
    last = await work();
    return "result" in last ? null : last;
  });
  const end = asking ?? last;
  if (!end)
    throw new Error("The call finished, but the run was interrupted before its result was stored. Do not repeat it.");
  return end;
}

/** Asks until the answer fits the form. */
async function answerTo(question: Question, name: string, waits: Waits): Promise<ElicitResult> {
  for (let problem: string | undefined; ; ) {
    const given = (await waits.ask(name, { ...question, ...(problem && { problem }) })) ?? { action: "cancel" };
    if (!isSpecType.ElicitResult(given)) {
      problem = 'An answer is { action: "accept", content: { … } }, { action: "decline" } or { action: "cancel" }.';
      continue;
    }
    if (given.action !== "accept" || question.mode === "url") return { action: given.action };
    const content = (given.content ?? {}) as ElicitResult["content"];
    const checked = await lenientSchema(question.requestedSchema).validate(content);
    if (checked.ok) return { action: "accept", content };
    problem = checked.problem;
  }
}
