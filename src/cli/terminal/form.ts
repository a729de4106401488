// Puts an MCP server's question to the person at the terminal, one field at a time.
import { isObject, type JsonObject } from "../../core/json.ts";
import type { Question } from "../../tools/mcp/questions.ts";
import { lenientSchema } from "../../tools/schema.ts";
import { oneLine } from "./format.ts";
import type { Screen } from "./screen.ts";

export type FormAnswer = { action: "accept"; content?: JsonObject } | { action: "decline" };

/** Gives what was typed, or `undefined` at Ctrl-C or Ctrl-D. */
type Ask = (prompt: string) => Promise<string | undefined>;

const YES = /^(y|yes|true)$/i;
const NO = /^(n|no|false)$/i;

/** The lines after it are for a model, and quote the whole schema. */
const firstMistake = (problem: string): string => oneLine(problem.split("\n")[0] ?? "");

/** `undefined` leaves the run paused. */
export async function fillForm(question: Question, screen: Screen, ask: Ask): Promise<FormAnswer | undefined> {
  if (question.problem) screen.line(firstMistake(question.problem), "red");
  const isPage = question.mode === "url";
  screen.line(`  y  ${isPage ? "I have been there" : "answer"}\n  n  decline\n  l  later: pause the run`, "dim");
  for (;;) {
    const choice = (await ask("Go on? [y/n/l] "))?.trim();
    if (choice === undefined || /^l(ater)?$/i.test(choice)) return undefined;
    if (NO.test(choice)) return { action: "decline" };
    if (YES.test(choice)) break;
  }
  if (isPage) return { action: "accept" };

  const { properties, required = [] } = question.requestedSchema;
  const entries: [string, unknown][] = [];
  for (const [name, field] of Object.entries(properties)) {
    const filled = await fillField(name, field, required.includes(name), screen, ask);
    if (!filled) return undefined;
    entries.push(...Object.entries(filled));
  }
  return { action: "accept", content: Object.fromEntries(entries) };
}

/** Asks until the value fits. A field that is left out gives an empty object. */
async function fillField(
  name: string,
  field: JsonObject,
  isRequired: boolean,
  screen: Screen,
  ask: Ask,
): Promise<JsonObject | undefined> {
  const schema = lenientSchema({ type: "object", properties: { [name]: field }, required: isRequired ? [name] : [] });
  screen.line(describeField(field, isRequired), "dim");
  for (;;) {
    const text = (await ask(`${oneLine(String(field.title ?? name), 60)}: `))?.trim();
    if (text === undefined) return undefined;
    const value = text === "" ? field.default : valueFrom(text, field.type);
    const filled = value === undefined ? {} : { [name]: value };
    const checked = await schema.validate(filled);
    if (checked.ok) return filled;
    screen.line(firstMistake(checked.problem), "red");
  }
}

/** Text that is not of the type stays text, for the schema to refuse. */
function valueFrom(text: string, type: unknown): unknown {
  if (type === "array") return text.split(",").map((item) => item.trim());
  if (type === "boolean" && (YES.test(text) || NO.test(text))) return YES.test(text);
  if ((type === "number" || type === "integer") && Number.isFinite(Number(text))) return Number(text);
  return text;
}

function describeField(field: JsonObject, isRequired: boolean): string {
  const choices = choicesOf(isObject(field.items) ? field.items : field).join(", ");
  const hints = [
    field.description,
    field.type === "boolean" && "y or n",
    choices && `${field.type === "array" ? "with commas, any" : "one"} of: ${choices}`,
    field.default !== undefined ? `Enter for ${field.default}` : isRequired ? "required" : "Enter to skip",
  ];
  return oneLine(hints.filter(Boolean).join(" · "), 1000);
}

function choicesOf({ enum: values, enumNames, oneOf, anyOf = oneOf }: JsonObject): string[] {
  const titled = (value: unknown, title: unknown): string => (title ? `${value} (${title})` : String(value));
  if (Array.isArray(anyOf)) return anyOf.filter(isObject).map((option) => titled(option.const, option.title));
  return Array.isArray(values)
    ? values.map((value, at) => titled(value, Array.isArray(enumNames) && enumNames[at]))
    : [];
}
