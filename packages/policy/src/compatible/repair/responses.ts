// Histories in the format of OpenAI's Responses API, where one turn of the model is a run of items.
import { type Fields, isRecord, trimmed } from "../../values.ts";
import { DEFAULT_PLACEHOLDER, isForcedStop, type RepairOptions } from "./options.ts";
import { answeredPairs, idOf, type PairingFormat, pairResults, type Turn, withoutItemId } from "./pairing.ts";

export interface PlaceholderFunctionCallOutput {
  type: "function_call_output";
  call_id: string;
  output: string;
}

type Run = [Fields, ...Fields[]];

const RESPONSES: PairingFormat<Run> = {
  callIds: (run) => run.filter(isCall).map(keyOf),
  resultId: ([item]) => (isOutput(item) ? keyOf(item) : undefined),
};

/** Makes a list of items that a strict provider accepts. A call with no output gets a placeholder, unless the stop was forced. */
export function repairOpenAiResponsesItems<Item>(
  items: readonly Item[],
  options: RepairOptions = {},
): (Item | PlaceholderFunctionCallOutput)[] {
  return repairResponses(items, options).items as Item[];
}

export function repairResponses(
  given: readonly unknown[],
  options: RepairOptions,
): { items: Fields[]; answeredIds: string[]; droppedReasoning: number; rewrittenCalls: number } {
  const valid = given.filter(isRecord).filter((item) => !isCall(item) || keyOf(item) !== "");
  const shortened = valid.map(withShortIds);
  const forced = isForcedStop(options);
  const output = options.placeholderFunctionCallOutput ?? DEFAULT_PLACEHOLDER;

  const items = pairResults(groupRuns(shortened), RESPONSES).turns.flatMap((turn) => {
    const missing = forced ? [] : turn.pairs.filter((pair) => !pair.result);
    return [
      ...replayable(turn, forced),
      ...answeredPairs(turn.pairs).map(({ id, result }) => withKey(result[0], id)),
      ...missing.map(({ id }) => ({ type: "function_call_output", call_id: id, output })),
    ];
  });
  return {
    items,
    answeredIds: items.filter(isOutput).map(keyOf),
    droppedReasoning: valid.filter(isReasoning).length - items.filter(isReasoning).length,
    rewrittenCalls: shortened.filter((item, at) => isCall(item) && item !== valid[at]).length,
  };
}

function isCall(item: Fields): boolean {
  return item.type === "function_call";
}

function isOutput(item: Fields): boolean {
  return item.type === "function_call_output";
}

function isReasoning(item: Fields): boolean {
  return item.type === "reasoning";
}

function isFromModel(item: Fields): boolean {
  return item.role === undefined ? !trimmed(item.type).endsWith("_output") : item.role === "assistant";
}

function keyOf(item: Fields): string {
  return idOf(item.call_id) || idOf(item.id);
}

function withKey(item: Fields, key: string): Fields {
  return keyOf(item) === key ? item : { ...item, call_id: key };
}

function withShortIds(item: Fields): Fields {
  if (!isCall(item) && !isOutput(item)) return item;
  return ["id", "call_id"].reduce(withShortId, item);
}

function withShortId(item: Fields, field: string): Fields {
  const id = idOf(item[field]);
  return withoutItemId(id) === id ? item : { ...item, [field]: withoutItemId(id) };
}

/** The model's items side by side form one run; any other item is a run of its own. */
function groupRuns(items: Fields[]): Run[] {
  const runs: Run[] = [];
  for (const item of items) {
    const run = runs.at(-1);
    if (run && isFromModel(run[0]) && isFromModel(item)) run.push(item);
    else runs.push([item]);
  }
  return runs;
}

/** The turn's items, without the calls that a forced stop cut off and without stored reasoning that led to nothing. */
function replayable({ item: run, pairs }: Turn<Run>, forced: boolean): Fields[] {
  const kept: Fields[] = [];
  let callsLeft = pairs.length;
  let ledToSomething = false;
  let inReasoning = false;
  // From the end, since reasoning stands or falls with the items between it and the next reasoning.
  for (const item of run.toReversed()) {
    if (isReasoning(item)) {
      if (ledToSomething || !idOf(item.id).startsWith("rs_")) kept.push(item);
    } else {
      const pair = isCall(item) ? pairs[--callsLeft] : undefined;
      const stays = !pair || !forced || pair.result !== undefined;
      if (stays) kept.push(pair ? withKey(item, pair.id) : item);
      ledToSomething = stays || (ledToSomething && !inReasoning);
    }
    inReasoning = isReasoning(item);
  }
  return kept.reverse();
}
