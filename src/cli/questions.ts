// The questions of MCP servers, for which a run has paused.
import { isObject } from "../core/json.ts";
import type { RunResult } from "../core/run.ts";
import type { Runner } from "../runner/runner.ts";
import type { Question } from "../tools/mcp/questions.ts";
import type { Keyboard } from "./terminal/input/types.ts";
import type { Screen } from "./terminal/screen.ts";
import { showControls } from "./terminal/show-controls.ts";

/** `name` is that of the signal which answers it. */
export function questionsOf({ reason, waits = [] }: RunResult): { name: string; question: Question }[] {
  // With an approval put off too, the person has chosen to pause.
  if (reason !== "waiting") return [];
  return waits.flatMap(({ name, details }) =>
    name.startsWith("question:") && isQuestion(details) ? { name, question: details } : [],
  );
}

function isQuestion(details: unknown): details is Question {
  if (!isObject(details) || typeof details.server !== "string" || typeof details.message !== "string") return false;
  const { mode, requestedSchema } = details;
  return mode === "url" || (isObject(requestedSchema) && isObject(requestedSchema.properties));
}

export function describeQuestion(question: Question): string {
  const page = question.mode === "url" ? `\n  ${question.url}` : "";
  return showControls(`The MCP server "${question.server}" asks: ${question.message}${page}`);
}

/** Whether the person answered them all, so that the run can go on. */
export async function answerQuestions(
  result: RunResult,
  runner: Pick<Runner, "signal">,
  { screen, signal, keyboard: given }: { screen: Screen; signal: AbortSignal; keyboard?: Keyboard },
): Promise<boolean> {
  const { fillForm } = await import("./terminal/form.ts");
  const keyboard = given ?? (await (await import("./terminal/input/index.ts")).openKeyboard());
  screen.live?.status(undefined);
  try {
    for (const { name, question } of questionsOf(result)) {
      screen.line(describeQuestion(question), "bold");
      const payload = await fillForm(question, screen, (prompt) => keyboard.ask(prompt, signal));
      if (!payload) return false;
      await runner.signal({ sessionId: result.sessionId, name, payload });
    }
    return true;
  } finally {
    if (!given) keyboard.close();
  }
}
