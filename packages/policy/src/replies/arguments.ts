// The ways in which servers stream and quote arguments. Each only unwraps or chooses; none adds what did not come.
import { type Fields, isRecord, parseOrUndefined } from "../values.ts";

/** A call's arguments as they stream. */
export interface ArgumentStream {
  /** The deltas since the last one that began again from the start. */
  latest: string;
  /** How many began again. */
  restarts: number;
  /** Each began where a value may: `{"a":` and then `{"a":1}` may just as well be half of a nested object. */
  doubtful?: boolean;
}

/** Notices a server whose deltas each hold all the arguments so far, or that ends by sending them whole. */
export function followArguments(stream: ArgumentStream | undefined, delta: string): ArgumentStream {
  if (!stream) return { latest: delta, restarts: 0 };
  const { latest, restarts } = stream;
  if (delta.length < latest.length || !delta.startsWith(latest)) return { ...stream, latest: latest + delta };
  const last = latest.trimEnd().slice(-1);
  const mayBeValue = last === ":" || last === "[" || (last === "," && latest.includes("["));
  return { latest: delta, restarts: restarts + 1, doubtful: mayBeValue && (stream.doubtful ?? true) };
}

const MOST_ENCODINGS = 3;
const MOST_PIECES = 64;
const CLOSING_TOKENS = /^(?:\s*(?:<\/[\w:]{1,32}>|<[|｜]?[\w▁]{1,32}[|｜]>|```)){1,4}$/;

const QUOTINGS: readonly { evidence: string; read(text: string): unknown }[] = [
  {
    evidence: "vLLM's Hermes parser encodes again the string that Granite writes",
    read(text) {
      let value: unknown = text;
      for (let n = 0; n <= MOST_ENCODINGS && typeof value === "string"; n++) value = parseOrUndefined(value);
      return value;
    },
  },
  {
    evidence: "parsers that match text pass on the code fence or the closing token",
    read(text) {
      const end = text.lastIndexOf("}") + 1;
      if (!CLOSING_TOKENS.test(text.slice(end, end + 200).trim()) || text.length > end + 200) return undefined;
      return parseOrUndefined(text.slice(0, end).replace(/^\s*```(?:json)?/, ""));
    },
  },
  {
    evidence: "gateways send {} before the arguments, or the arguments twice",
    read(text) {
      const objects = objectsIn(text);
      const last = objects.findLast((object) => Object.keys(object).length > 0) ?? objects[0];
      const isPart = (object: Fields): boolean =>
        Object.entries(object).every(([key, value]) => JSON.stringify(value) === JSON.stringify(last?.[key]));
      return objects.every(isPart) ? last : undefined;
    },
  },
  {
    evidence: "parsers of XML calls leave the line breaks in a value unescaped",
    read(text) {
      // Valid escapes are passed over, so only a quotation mark that is not escaped opens or closes a string.
      let inString = false;
      const escaped = text.replace(/\\.|["\n\r\t]/g, (found) => {
        if (found === '"') inString = !inString;
        return inString && found < " " ? JSON.stringify(found).slice(1, -1) : found;
      });
      return parseOrUndefined(escaped);
    },
  },
];

/** The object that `text`, which is not one as it stands, holds whole. `undefined` for half a call. */
export function unquoteArguments(text: string): Fields | undefined {
  for (const { read } of QUOTINGS) {
    const value = read(text);
    if (isRecord(value)) return value;
  }
  return undefined;
}

/** The objects that follow one another in `text`, or none if it holds anything else. */
function objectsIn(text: string): Fields[] {
  const objects: Fields[] = [];
  let [depth, start, inString] = [0, 0, false];
  for (const { 0: sign, index } of text.matchAll(/\\.|["{}[\]]/g)) {
    if (sign === '"') inString = !inString;
    else if (inString) continue;
    else if (sign === "{" || sign === "[") depth++;
    else if (--depth === 0) {
      const object = parseOrUndefined(text.slice(start, index + 1));
      if (!isRecord(object) || objects.push(object) > MOST_PIECES) return [];
      start = index + 1;
    }
    if (depth > MOST_PIECES) return [];
  }
  return text.slice(start).trim() === "" ? objects : [];
}

/** What servers leave around a name: "functions.read:0" (Kimi), "read<|channel|>commentary" (gpt-oss), "default_api.read" (Gemini). */
const AROUND_NAME = /^(?:functions?|tools?|default_api)[.:/=]|(?::\d+|<[\s\S]*|\(\)|\[ARGS\]|\n[\s\S]*)$/g;

/** The tool on offer that a call's name stands for, else the name as it is. Nothing is guessed from likeness. */
export function resolveToolName(name: string, tools: readonly string[]): string {
  if (tools.includes(name)) return name;
  const bare = name.slice(0, 512).replace(AROUND_NAME, "").trim();
  // Gateways that join every delta's name give "readread".
  return tools.find((tool) => bare !== "" && bare.replaceAll(tool, "") === "") ?? name;
}
