// Which result answers which call. The chat, Responses and block formats all use this one rule.

export interface Pair<Item> {
  /** Unique in its turn: the call's own id, with a suffix if an earlier call of the turn has the same. */
  id: string;
  result?: Item;
  /** Where the result was found. */
  resultIndex?: number;
}

/** An item that is not a result, with a pair for each call that it makes. */
export interface Turn<Item> {
  item: Item;
  index: number;
  pairs: Pair<Item>[];
}

export interface Pairing<Item> {
  turns: Turn<Item>[];
  /** Results that follow no call with their id. */
  orphans: number;
  /** Results for a call that has one already. */
  duplicates: number;
}

export interface PairingFormat<Item> {
  callIds(item: Item): string[];
  /** The id that a result answers ("" if it names none); undefined when the item is not a result. */
  resultId(item: Item): string | undefined;
}

/** A result answers the latest earlier call with its id, however late it comes, and the first result wins. */
export function pairResults<Item>(items: readonly Item[], format: PairingFormat<Item>): Pairing<Item> {
  const pairing: Pairing<Item> = { turns: [], orphans: 0, duplicates: 0 };
  const freshId = idMaker(() => items.flatMap(format.callIds));
  /** By id, the calls of the latest turn that used it, and how many of them have been answered. */
  const waiting = new Map<string, { turn: number; pairs: Pair<Item>[]; answered: number }>();

  function addCall(id: string, turn: number): Pair<Item> {
    const earlier = waiting.get(id);
    const pair = { id: earlier?.turn === turn ? freshId(id) : id };
    if (earlier?.turn === turn) earlier.pairs.push(pair);
    else waiting.set(id, { turn, pairs: [pair], answered: 0 });
    return pair;
  }

  items.forEach((item, index) => {
    const id = format.resultId(item);
    if (id === undefined) {
      pairing.turns.push({ item, index, pairs: format.callIds(item).map((callId) => addCall(callId, index)) });
      return;
    }
    const calls = waiting.get(id);
    const pair = calls?.pairs[calls.answered++];
    if (pair) Object.assign(pair, { result: item, resultIndex: index });
    else if (calls) pairing.duplicates++;
    else pairing.orphans++;
  });
  return pairing;
}

/** The pairs that have a result, in the order in which the results came. */
export function answeredPairs<Item>(pairs: readonly Pair<Item>[]): Required<Pair<Item>>[] {
  return pairs
    .filter((pair): pair is Required<Pair<Item>> => pair.result !== undefined)
    .sort((a, b) => a.resultIndex - b.resultIndex);
}

/** The id as written, or "" when it is blank or not text. */
export function idOf(value: unknown): string {
  return typeof value === "string" && value.trim() !== "" ? value : "";
}

/** OpenAI refuses the item id in `call_1|fc_2` unless the reasoning that came with it is replayed too. */
export function withoutItemId(id: string): string {
  const bar = id.indexOf("|fc_");
  return bar > 0 ? id.slice(0, bar) : id;
}

function idMaker(listTaken: () => string[]): (id: string) => string {
  let taken: Set<string> | undefined;
  let suffix = 1;
  return (id) => {
    taken ??= new Set(listTaken());
    do suffix++;
    while (taken.has(`${id}_${suffix}`));
    return `${id}_${suffix}`;
  };
}
