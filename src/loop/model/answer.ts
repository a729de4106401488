import { DEFAULT_RETRY_BUDGETS, deniesFileAccess, isUnfinished } from "@keelson/policy";
import { parseJson } from "../../core/json.ts";
import { isBuiltin } from "../../tools/builtins/index.ts";
import type { CompiledSchema, Validation } from "../../tools/types.ts";
import { TO_MODEL } from "../instructions.ts";
import { checkTime } from "../limits.ts";
import { correct, correctionsFor } from "../recovery/correction.ts";
import type { Ending, Run } from "../run.ts";
import { validateInTime } from "../validation.ts";
import { promptOf } from "./reading.ts";

const MAX_REVISIONS = 3;

/** Ends the run on the model's answer, or sends the model back to finish or mend it. */
export async function judgeAnswer(run: Run): Promise<Ending | undefined> {
  const { answer, cut } = run.session.state.run;
  const { continuations, outputRetries } = run.retries;
  if (cut) {
    if (correctionsFor(run, "output_limit") < continuations) {
      return correct(run, "output_limit", "continue", TO_MODEL.continueText(answer));
    }
    const message = `The answer was still cut off by the output limit after ${continuations} requests for the rest. Resume for more, or raise the model's \`maxOutputTokens\`.`;
    return { status: "blocked", reason: "output_limit", message };
  }

  if (onlyAnnounces(run)) {
    const { announcementRetries = DEFAULT_RETRY_BUDGETS.announcementRetries } = run.retries;
    if (correctionsFor(run, "announced_action") < announcementRetries) {
      return correct(run, "announced_action", "ask_again", TO_MODEL.announced);
    }
    const message = `The model announced its next action and made no tool call, ${announcementRetries + 1} times in a row, so the job is unfinished. Tell it what to do, or resume with another model.`;
    return { status: "blocked", reason: "announced_action", message };
  }

  const overlooked = overlookedFileTools(run);
  const { toolReminders = DEFAULT_RETRY_BUDGETS.toolReminders } = run.retries;
  if (overlooked.length > 0 && correctionsFor(run, "overlooked_tools") < toolReminders) {
    return correct(run, "overlooked_tools", "ask_again", TO_MODEL.hasFileTools(overlooked));
  }

  const output = run.outputSchema && (await readOutput(run, answer, run.outputSchema));
  if (run.outputSchema && !output) return checkTime(run);
  if (output && !output.ok) {
    if (correctionsFor(run, "invalid_output") < outputRetries) {
      return correct(run, "invalid_output", "ask_again", TO_MODEL.badOutput(output.problem));
    }
    const message = `The answer did not fit \`outputSchema\` in ${outputRetries + 1} tries. ${output.problem}\nSimplify the schema, or resume with another model.`;
    return { status: "blocked", reason: "invalid_output", message };
  }

  const revision = run.hooks.has("before_agent_finalize") ? await askForRevision(run) : undefined;
  if (revision) return correct(run, "revision", "revise", revision);
  if (run.signal.aborted && run.hooks.has("before_agent_finalize")) return undefined;
  return { status: "completed", output: output?.value };
}

/** An answer that must fit a schema is judged by that. */
function onlyAnnounces({ session: { state }, toolbox, outputSchema }: Run): boolean {
  const canAct = toolbox.specs.length > 0 && state.run.request.toolChoice !== "none";
  return canAct && !outputSchema && isUnfinished({ text: state.run.answer, prompt: promptOf(state.messages) });
}

/** The built-in tools on offer, if the model says that it cannot reach files. Once it has tried a tool, it may be right. */
function overlookedFileTools({ session: { state }, toolbox, outputSchema }: Run): string[] {
  if (outputSchema || state.run.request.toolChoice === "none") return [];
  const builtins = toolbox.specs.map(({ name }) => name).filter((name) => isBuiltin(toolbox.tools.get(name)));
  if (builtins.length === 0 || !deniesFileAccess(state.run.answer)) return [];
  return state.messages.some(({ role }) => role === "toolResult") ? [] : builtins;
}

/** Takes the JSON as it stands, or out of the code fence or sentence that a model put round it. */
async function readOutput(run: Run, answer: string, schema: CompiledSchema): Promise<Validation | undefined> {
  const between = (open: string, close: string): string =>
    answer.slice(Math.max(0, answer.indexOf(open)), answer.lastIndexOf(close) + 1);
  const fenced = answer.split("```")[1]?.replace(/^json/i, "") ?? "";
  const spans =
    answer.includes("[") && answer.indexOf("[") < answer.indexOf("{")
      ? [between("[", "]"), between("{", "}")]
      : [between("{", "}"), between("[", "]")];
  const value = [answer, fenced, ...spans].map(parseJson).find((parsed) => parsed !== undefined);
  if (value === undefined) return { ok: false, problem: "It is not valid JSON." };
  return validateInTime(run, schema, value);
}

async function askForRevision(run: Run): Promise<string | undefined> {
  const { messages, run: state } = run.session.state;
  const revisions = correctionsFor(run, "revision");
  await run.session.commit();
  const payload = { lastAssistantMessage: state.answer, messages: [...messages], stopHookActive: revisions > 0 };
  for await (const verdict of run.hooks.ask("before_agent_finalize", () => payload)) {
    if (verdict.action === "finalize") return undefined;
    if (
      verdict.action !== "revise" ||
      revisions >= Math.min(verdict.retry?.maxAttempts ?? MAX_REVISIONS, MAX_REVISIONS)
    ) {
      continue;
    }
    return (
      [...new Set([verdict.reason, verdict.retry?.instruction])].filter(Boolean).join("\n\n") || "Revise your answer."
    );
  }
  return undefined;
}
