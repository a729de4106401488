const sum = (results, of) => results.reduce((total, result) => total + of(result), 0).toLocaleString("en");
const countOf = (results, wanted) => sum(results, ({ outcome }) => Number(outcome === wanted));

export const COLUMNS = {
  "Jobs right": (results) => `${countOf(results, "right")} of ${results.length}`,
  "False completions": (results) => countOf(results, "false completion"),
  Stopped: (results) => countOf(results, "stopped"),
  "Repeated effects": (results) => sum(results, ({ repeats }) => repeats),
  "Input tokens": (results) => sum(results, ({ tokens }) => tokens.input),
  "Output tokens": (results) => sum(results, ({ tokens }) => tokens.output),
};

/** The last conversation that the model was sent, and how the runner ended. */
export function transcriptOf({ name, outcome, messages, text, problem }) {
  const lines = messages
    .filter(({ role }) => role !== "system")
    .map(({ role, text, calls }) => `${role}: ${[text, ...calls.map((call) => call.join(" "))].join(" ").trim()}`);
  const end = problem === undefined ? `answer: ${text}` : `stopped: ${problem}`;
  return [`\n== ${name}: ${outcome}`, ...lines, end].join("\n");
}
