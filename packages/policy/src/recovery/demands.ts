// Refusals that say what the provider wants instead. Gateways rename models, so the error is surer than the name.
import type { RequestFacts, Rule } from "./situation.ts";
import type { Failure, Lessons } from "./types.ts";

/** Gives nothing when the error is another, or when the request already met the demand. */
type Demand = (failure: Failure, request: RequestFacts, known: Lessons) => Lessons | undefined;

/** OpenAI and Azure, from GPT-5.6: "To use function tools, use /v1/responses or set reasoning_effort to 'none'." */
const WANTS_RESPONSES =
  /\buse (?:the )?\S*responses\b|only (?:supported|available) (?:in|on|via) (?:the )?\S*responses/i;
const NO_SUCH_ROUTE = [404, 405, 501];
const LACKS_RESPONSES =
  /responses.{0,40}(?:not (?:supported|enabled|available)|unsupported)|not support.{0,20}responses|operation is unsupported|(?:model|api version) not supported|not implemented/i;

const TOOL_LIMITS = [
  /\btools\b.{0,60}maximum (?:number of items is|length) (\d+)/i, // Groq, OpenAI
  /(?:at most|maximum of|more than) (\d+) (?:tools|function)/i, // Gemini, Copilot
  /maximum tools limit.{0,80}maximum is (\d+)/i, // xAI
];

const NAMES_TOOL = /schema for (?:function|tool) \W?([\w-]+)/i; // OpenAI, Groq, DeepSeek
const NUMBERS_TOOL =
  /(?:function_?declarations|tools)[.[](\d+)\]?\.(?:custom\.|function\.)?(?:input_schema|parameters)/i;
const BLAMES_OUTPUT_SCHEMA = [
  /schemas? contains too many|grammar is too large|schema is too complex|output_(?:config\.)?format\.schema/i, // Anthropic
  /invalid schema for (?:response_format|text\.format)/i, // OpenAI
  /too many states for serving|response_(?:json_)?schema/i, // Gemini
];

/** Anthropic's forms of `thinking`. The first two name a value of `thinking.type`, as its errors do. */
const THINKING_FORMS: readonly (readonly [RegExp, NonNullable<Lessons["parameters"]>])[] = [
  [/between_tools.{0,10} instead of/, { "thinking.type.disabled": { rename: "between_tools" } }],
  [/type\.enabled\W* is not supported.*type\.adaptive/, { "thinking.type.enabled": { rename: "adaptive" } }],
  [/thinking\.(?:\w+\.)?display\b/, { "thinking.display": null }],
];

const wantsResponses: Demand = ({ message }, { api }, known) => {
  if (api !== "openai-chat" || !WANTS_RESPONSES.test(message)) return undefined;
  if (known.api !== "openai-chat") return { api: "openai-responses" };
  return /effort/i.test(message) && !known.toolsWithoutThinking ? { toolsWithoutThinking: true } : undefined;
};

const lacksResponses: Demand = ({ status = 0, code, message }, { api, apiIsGuess }) => {
  if (api !== "openai-responses" || !apiIsGuess || code === "DeploymentNotFound") return undefined;
  return NO_SUCH_ROUTE.includes(status) || LACKS_RESPONSES.test(message) ? { api: "openai-chat" } : undefined;
};

const wantsThinkingForm: Demand = ({ message }, _request, known) => {
  const isNew = (parameters: object): boolean =>
    Object.keys(parameters).some((name) => known.parameters?.[name] === undefined);
  const form = THINKING_FORMS.find(([wording, parameters]) => wording.test(message) && isNew(parameters));
  return form && { parameters: form[1] };
};

const wantsFewerTools: Demand = ({ message }, { tools = [] }) => {
  const limit = Number(TOOL_LIMITS.map((wording) => wording.exec(message)?.[1]).find(Boolean));
  return limit > 0 && limit < tools.length ? { maxTools: limit } : undefined;
};

const refusesSchema: Demand = ({ message }, { tools = [], outputSchema }, known) => {
  const name = NAMES_TOOL.exec(message)?.[1];
  const tool = tools.find((offered) => offered.name === name) ?? tools[Number(NUMBERS_TOOL.exec(message)?.[1])];
  const schema = tool?.schema ?? (BLAMES_OUTPUT_SCHEMA.some((wording) => wording.test(message)) && outputSchema);
  return schema && !known.refusedSchemas?.includes(schema) ? { refusedSchemas: [schema] } : undefined;
};

function meeting(demands: readonly Demand[], says: string): Rule {
  return {
    says,
    budget: "parameterChanges",
    plan({ failure, request }) {
      const learns = demands.map((demand) => demand(failure, request, request.lessons ?? {})).find(Boolean);
      return learns && { action: "change_parameter", learns };
    },
  };
}

export const changeProtocol = meeting(
  [wantsResponses, lacksResponses],
  "move between Chat Completions and Responses, if the error calls for it",
);

export const meetDemand = meeting(
  [wantsThinkingForm, wantsFewerTools, refusesSchema],
  "send the form of thinking that is asked for, fewer tools, or a looser schema",
);
