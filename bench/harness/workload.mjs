// The work that every contender does.
const SENTENCE = `The customer’s order left our warehouse on Monday, and the carrier marked it "delayed" two days later;
a replacement would arrive sooner than a refund.\n`;
const TOKENS = SENTENCE.match(/\s*\S+|\s+/g);

/** A step's text, in pieces of a token's size, with the quotes, line ends and non-ASCII characters of real prose. */
export const DELTAS = Array.from({ length: 100 }, (_, index) => TOKENS[index % TOKENS.length]);
export const TEXT = DELTAS.join("");
export const MODEL = "bench-model";
export const KEY = "bench-key-0123456789";
export const SYSTEM = "You are a careful assistant.";
export const PROMPT = "Look up every record, then answer.";

export const WORKLOADS = {
  long: { sessions: 1, steps: 200 },
  wide: { sessions: 500, steps: 10 },
  paced: { sessions: 100, steps: 5, paceMs: 20 },
  messages: { sessions: 1, steps: 200, api: "anthropic" },
  start: { sessions: 1, steps: 1 },
};

/** Opens each tool result, so that the provider can count those in a request without parsing it. */
export const RESULT_MARK = "#record-";
const RESULT_BYTES = 2048;

export const TOOL = {
  name: "lookup",
  description: "Look up a record.",
  parameters: { type: "object", properties: { id: { type: "integer" } }, required: ["id"] },
};

/** A new string each time, as a real tool's would be. */
export function record(id) {
  const bytes = Buffer.allocUnsafe(RESULT_BYTES).fill("lorem ipsum dolor sit amet ");
  bytes.write(`${RESULT_MARK}${id} `);
  return bytes.toString();
}

/** Every request carries the text and the result of each step before it. */
export function leastRequestBytes({ sessions, steps }) {
  return ((sessions * steps * (steps - 1)) / 2) * (TEXT.length + RESULT_BYTES);
}

/** The last step of a session answers, and every other one calls the tool. */
export function expectedWork({ sessions, steps }) {
  return {
    requests: sessions * steps,
    answers: sessions,
    toolCalls: sessions * (steps - 1),
    characters: sessions * steps * TEXT.length,
  };
}
