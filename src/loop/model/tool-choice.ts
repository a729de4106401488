import { textOf } from "../../core/messages.ts";
import type { ToolChoice } from "../../core/run.ts";
import { bindsThinking } from "../../providers/families.ts";
import { choiceInstruction } from "../../providers/request/offer.ts";
import { instruction } from "../instructions.ts";
import type { Run } from "../run.ts";
import type { Target } from "./target.ts";

/** The choice for the run's next step. A forced one holds for one step. */
export function stepChoice(run: Run, target: Target): ToolChoice | undefined {
  return choiceInWords(run, target) ? undefined : standingChoice(run);
}

/**
 * These models cannot be forced, and a line that left the system prompt after one step would break
 * the signature of their thinking. So they are asked in a message, which stays.
 */
export function askForChoice(run: Run, target: Target): void {
  const words = choiceInWords(run, target);
  if (!words) return;
  const { messages } = run.session.state;
  const unanswered = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  if (unanswered.some(({ content }) => textOf(content) === words)) return;
  run.session.record({ type: "message", message: instruction(words) });
}

function choiceInWords(run: Run, { model }: Target): string | undefined {
  const choice = standingChoice(run);
  if (!choice || choice === "auto" || choice === "none" || model.provider.adapter) return undefined;
  return bindsThinking(model) && run.toolbox.specs.length > 0
    ? choiceInstruction(run.toolbox.specs, choice)
    : undefined;
}

function standingChoice(run: Run): ToolChoice | undefined {
  const { request, steps, toolChoiceAtStep = 0 } = run.session.state.run;
  const forced = request.toolChoice !== "none" && request.toolChoice !== "auto";
  return forced && steps > toolChoiceAtStep ? undefined : request.toolChoice;
}
