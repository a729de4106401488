// A request in Anthropic's format.
import type { ThinkingLevel } from "@keelson/policy";
import { thinking as level } from "../../../config/run-shape.ts";
import * as is from "../../../config/shape.ts";
import type { JsonObject } from "../../../core/json.ts";
import type { ToolChoice, ToolDescription } from "../../../core/run.ts";
import { badRequest } from "../../errors.ts";
import { unlessEmpty } from "../../parts.ts";
import type { Call } from "../../route.ts";
import { keeping, lenient, nonEmptyList, textOrList } from "../../shapes.ts";
import type { Question } from "../codec.ts";
import { API, type ClaudeMessage, message, messagesOf, textBlock } from "./blocks.ts";

type ClaudeTool = JsonObject & { type?: string; name?: string; description?: string; input_schema?: JsonObject };
type Format = { schema?: JsonObject };

export interface MessagesRequest extends JsonObject {
  model: string;
  messages: ClaudeMessage[];
  stream?: boolean;
  system?: string | (JsonObject & { text: string })[];
  max_tokens?: number;
  temperature?: number;
  top_p?: number;
  stop_sequences?: string[];
  tools?: ClaudeTool[];
  tool_choice?: JsonObject & { type: "auto" | "any" | "none" | "tool"; name?: string };
  thinking?: JsonObject & { type: string; budget_tokens?: number };
  output_config?: JsonObject & { effort?: ThinkingLevel; format?: Format };
  output_format?: Format;
}

const format = lenient({ schema: is.anyObject }, ["schema"]);

export const messagesRequest = keeping(
  {
    model: is.text,
    messages: nonEmptyList(message),
    stream: is.boolean,
    system: textOrList(textBlock),
    max_tokens: is.integer(1),
    temperature: is.number(0),
    top_p: is.number(0),
    stop_sequences: is.list(is.text),
    tools: is.list(keeping({ type: is.text, name: is.text, description: is.text, input_schema: is.anyObject })),
    tool_choice: keeping({ type: is.oneOf("auto", "any", "none", "tool"), name: is.text }, ["type"]),
    thinking: keeping({ type: is.text, budget_tokens: is.integer(0) }, ["type"]),
    output_config: keeping({ effort: level, format }),
    output_format: format,
  },
  ["model", "messages"],
);

/** Anthropic defines these, and the client runs them. */
const RUN_BY_CLIENT = /^(bash|text_editor|computer|memory)_\d+$/;
/** The most tokens of thinking that each level stands for. */
const BUDGETS = { low: 4096, medium: 12_000 };

export function questionOf({ body, header }: Call<MessagesRequest>): Question {
  const { model, messages, stream, system, max_tokens, temperature, top_p, stop_sequences: stop, ...more } = body;
  const { tools: given = [], tool_choice: choice, thinking, output_config = {}, output_format, ...fields } = more;
  const { format = output_format, ...config } = output_config;
  const isProviders = ({ type = "custom" }: ClaudeTool): boolean => type !== "custom" && !RUN_BY_CLIENT.test(type);
  const tools = given.filter((tool) => !isProviders(tool)).map(toolOf);
  const level = levelOf(body);
  return {
    model,
    tools: tools.map(([tool]) => tool),
    history: messages.flatMap(messagesOf),
    options: {
      system: (typeof system === "object" ? system.map(({ text }) => text).join("\n\n") : system) || undefined,
      toolChoice: choiceOf(choice),
      outputSchema: format?.schema,
      thinking: level,
      sampling: { temperature, top_p, stop },
      maxOutputTokens: max_tokens,
    },
    client: {
      api: API,
      beta: header("anthropic-beta"),
      fields: unlessEmpty({
        ...fields,
        output_config: unlessEmpty(config),
        // A forced choice holds for the first step only, so it is left to the run.
        tool_choice: choice?.type === "auto" && choice.disable_parallel_tool_use ? choice : undefined,
      }),
      tools: Object.fromEntries(tools.flatMap(([{ name }, others]) => (others ? [[name, others]] : []))),
      providerTools: given.filter(isProviders),
      system: typeof system === "object" ? system : undefined,
      thinking: thinking && level && { level, value: thinking },
    },
  };
}

function toolOf(given: ClaudeTool): [ToolDescription, others: JsonObject | undefined] {
  const { type = "custom", name, description = "", input_schema, ...others } = given;
  if (!name) throw badRequest("Each of tools needs a name.");
  const tool = { name, description, parameters: input_schema ?? { type: "object" } };
  if (type !== "custom") return [tool, given];
  return [tool, unlessEmpty({ ...others, input_schema: others.strict ? input_schema : undefined })];
}

function choiceOf(choice: MessagesRequest["tool_choice"]): ToolChoice | undefined {
  if (choice?.type === "tool") return { name: choice.name ?? "" };
  return choice?.type === "any" ? "required" : choice?.type;
}

function levelOf({ thinking, output_config }: MessagesRequest): ThinkingLevel | undefined {
  if (!thinking) return undefined;
  if (thinking.type === "disabled") return "off";
  const { budget_tokens: budget = Number.POSITIVE_INFINITY } = thinking;
  return output_config?.effort ?? (budget <= BUDGETS.low ? "low" : budget <= BUDGETS.medium ? "medium" : "high");
}
