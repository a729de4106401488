import { isObject } from "../../core/json.ts";
import type { PendingCall } from "../../core/run.ts";
import type { Approval } from "../../core/waits.ts";
import { ruleForFile, rulesForCommand } from "../../tools/builtins/rules/narrowest.ts";
import type { FileChange } from "../../tools/builtins/types.ts";
import { write } from "../output.ts";
import { paintCall } from "./call.ts";
import { shellWord } from "./format.ts";
import { openKeyboard } from "./input/index.ts";
import type { Keyboard } from "./input/types.ts";
import type { Screen } from "./screen.ts";
import { showControls } from "./show-controls.ts";

/** `undefined` pauses the run. */
type Answer = Approval | undefined;

export interface Question {
  call: PendingCall;
  change: FileChange | undefined;
  screen: Screen;
  /** That of a chat. Without one, what was typed before the question is dropped. */
  keyboard: Keyboard | undefined;
  signal: AbortSignal;
  onShown(): void;
}

/** The rules that "always" has added. They last as long as the process. */
const trusted = new Set<string>();
let turn: Promise<unknown> = Promise.resolve();

/** Asks the person at the terminal, one question at a time. */
export function askPerson(question: Question): Promise<Answer> {
  const answer = turn.then(async () => {
    if (question.signal.aborted) return undefined;
    const rules = alwaysRules(question);
    if (rules.length > 0 && rules.every((rule) => trusted.has(rule))) return true;
    const keyboard = question.keyboard ?? (await openKeyboard());
    try {
      return await converse(question, keyboard, rules);
    } finally {
      if (!question.keyboard) keyboard.close();
    }
  });
  turn = answer.catch(() => {});
  return answer;
}

function alwaysRules({ call: { tool, args, description }, change }: Question): string[] {
  // A hook or a rule that gives a reason is asking about this very call.
  if (description) return [];
  if (change) return [ruleForFile(tool, change.path)];
  if (tool === "exec" && isObject(args) && typeof args.command === "string") return rulesForCommand(args.command);
  return ["exec", "write", "edit"].includes(tool) ? [] : [tool];
}

async function converse(question: Question, keyboard: Keyboard, rules: string[]): Promise<Answer> {
  const { call, change, screen, signal } = question;
  const painted = await paintCall(call, change);
  const always = rules.length > 0 ? [`  a  always allow ${showControls(rules.join(", "))}`] : [];
  const choices = ["  y  yes", "  n  no, or: n REASON", ...always, "  l  later: pause the run"].join("\n");
  screen.live?.status(undefined);
  let show = (): void => {
    write("stderr", `${painted}\n`);
    screen.line(choices, "dim");
    question.onShown();
  };
  for (;;) {
    const typed = await keyboard.ask(`Allow? [y/N${always.length > 0 ? "/a" : ""}/l] `, signal, show);
    const text = typed?.trim();
    if (text === undefined || /^l(ater)?$/i.test(text)) return undefined;
    if (/^y(es)?$/i.test(text)) return true;
    const refusal = /^(?:no?(?:[\s,.:;!]+(.*))?)?$/is.exec(text);
    if (refusal) return { approved: false, reason: refusal[1] || undefined };
    if (/^a(lways)?$/i.test(text) && rules.length > 0) {
      for (const rule of rules) trusted.add(rule);
      const flags = rules.map((rule) => `--allow ${shellWord(rule)}`).join(" ");
      screen.line(`Allowed until Keelson ends. For next time: ${showControls(flags)}`, "dim");
      return true;
    }
    // A slip of one key is not worth sending. More is the rest of a message that the question broke into.
    const isMessage = question.keyboard !== undefined && text.length > 3 && !/^always$/i.test(text);
    if (isMessage) keyboard.giveBack(typed ?? "");
    show = () => screen.line(isMessage ? "That goes to the model as a message. The call still waits." : choices, "dim");
  }
}
