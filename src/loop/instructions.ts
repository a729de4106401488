// Everything that the loop itself says to a model.
import type { Instruction } from "@keelson/policy";
import type { JsonObject } from "../core/json.ts";
import { type ToolCallPart, type ToolResultMessage, textContent, type UserMessage } from "../core/messages.ts";
import { tailOf } from "../core/text.ts";

export function instruction(text: string): UserMessage {
  return { role: "user", note: "instruction", content: textContent(text) };
}

export function errorResult({ id, name }: ToolCallPart, text: string): ToolResultMessage {
  return { role: "toolResult", toolCallId: id, toolName: name, content: textContent(text), isError: true };
}

export const AFTER_FAILURE: Readonly<Record<Instruction, string>> = {
  reasoning_only:
    "Your last reply held only reasoning. Go on from there: make the next tool call, or give your answer.",
  empty:
    "Your last reply was empty. Any tool calls above have their results, so do not repeat them. Use those results to finish my request.",
  after_compaction:
    "Your last reply was empty. Finish the work from the record above, and redo nothing that it shows as done.",
  malformed_call:
    "Your last tool call was malformed, so it was not run. Make it again, with valid JSON arguments that fit the tool's schema.",
  leaked_call:
    "Your last reply wrote a tool call into its text, where it is not run. Make it again as a real tool call, with no markup in your text. If you need no tool or can call none, give your answer in words.",
  missing_call:
    "Your last reply ended as if it made a tool call, but no call arrived, so nothing was run. Make the call again, or give your answer.",
  repetition:
    "Your last reply fell into a loop and repeated the same text over and over, so it was dropped. Go on from where you were before it, briefly and without repeating yourself.",
};

export const TO_MODEL = {
  continueText: (soFar: string): string =>
    `Your reply was cut off by the output limit. Write the rest, starting at the very next character. Repeat nothing and add no introduction. It ended with:\n${tailOf(soFar, 200)}`,
  argumentsCut:
    "Not run: the output limit cut this call's arguments short. Make the call again with shorter arguments, splitting the work over several calls if need be.",
  tooManyCalls: (most: number, later: number): string =>
    `Not run: a reply may hold ${most} calls. This call and the ${later} after it were not run; make those that you still need in your next replies.`,
  duplicate:
    "Not run: this call is a duplicate of an earlier one, whose result stands. Ask again only if you need it done twice.",
  announced:
    "You said what you would do next, but made no tool call, so it has not been done. Make the call now. If nothing is left to do, give your final answer in full.",
  hasFileTools: (tools: readonly string[]): string =>
    `You do have access to the files, through your tools: ${tools.join(", ")}. Call the one that fits now.`,
  notRun: "Not run: the run ended before this call started.",
  outcomeUnknown:
    "Outcome unknown: the run was interrupted after this call started. It may or may not have taken effect, so check before you do it again.",
  denied: "Not run: approval for this call was denied. Do not try it again; go on without it, or say what you need.",
  expired:
    "Not run: the request to approve this call expired, which counts as denied. Go on without it, or say what you need.",
  reasonGiven: (reason: string | undefined): string => (reason ? ` The reason given: ${reason}` : ""),
  externalUnknown:
    "Outcome unknown: this call was handed to the application, and no result came. It may or may not have taken effect, so check before you do it again.",
  alreadyMade: (state: string): string => `You have already made this call, so it was not made a second time. ${state}`,
  stoppedMidway: (steps: string): string => `This call began, and was stopped before its end. ${steps}`,
  stepUnknown: (step: string): string =>
    `Outcome unknown: the run was interrupted during the step "${step}", which was not run again, and the call went no further.`,
  stepsChanged: (step: string): string =>
    `The tool has changed since this call began, and no longer has the step "${step}". The call was stopped, so that nothing is done twice.`,
  threw: (error: string): string => `The tool failed: ${error}`,
  timedOutUnknown: (ms: number): string =>
    `Outcome unknown: the call timed out after ${ms} ms and did not stop. It may still take effect, so check before you do it again.`,
  timedOut: (ms: number, error: string): string =>
    `The call timed out after ${ms} ms and was stopped, perhaps half done: ${error}`,
  aborted: (error: string): string =>
    `The call was aborted while it ran, perhaps half done, so check before you do it again: ${error}`,
  blocked: (reason: string): string => `Not run: this call was blocked. ${reason}`.trim(),
  badJson: (given: string): string =>
    `Not run: the arguments were not one valid JSON object. Make the call again with valid JSON. They were: ${given}`,
  badArguments: (problem: string): string =>
    `Not run: the arguments are invalid. ${problem}\nPut them right and make the call again.`,
  unknownTool: (name: string, known: readonly string[]): string =>
    `Not run: there is no tool "${name}". ${known.length > 0 ? `The tools are: ${known.join(", ")}.` : "There are no tools; answer in text."}`,
  lostStart:
    "A tool call was started here, but its record was damaged. Its outcome is unknown, so check before you repeat anything.",
  lostCall: (tool: string, result: string): string =>
    `A call to ${tool}, whose record was damaged, did run. It returned: ${result}`,
  loopWarning: (repeats: number): string =>
    `Warning: you have repeated the same tool calls with the same results ${repeats} times, and the run will be stopped if this loop goes on. Try another way, or say what blocks you.`,
  outputFormat: (schema: JsonObject): string =>
    `Your final answer must be one JSON value that fits this JSON Schema, with no other text:\n${JSON.stringify(schema)}`,
  badOutput: (problem: string): string =>
    `That answer cannot be used. ${problem}\nGive the whole answer again, as JSON that fits the schema and nothing else.`,
} as const;
