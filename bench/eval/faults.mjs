// What the relay does to one reply of a job. Each is a thing that servers are known to do.
import { eventOf, writeReply } from "./stream.mjs";

const stream = (reply) => ({ status: 200, text: writeReply(reply) });
const errorOf = (type, message) => ({ error: { type, message } });
const refusal = (status, type, message, headers) => ({ status, headers, text: JSON.stringify(errorOf(type, message)) });
const firstHalf = (text) => text.slice(0, text.length / 2);

function halfOf({ text, calls }) {
  const halves = calls.slice(0, 1).map((call) => ({ ...call, arguments: firstHalf(call.arguments) }));
  return writeReply({ text: firstHalf(text), calls: halves });
}

const markupOf = (call) => `<tool_call>\n{"name": "${call.name}", "arguments": ${call.arguments}}\n</tool_call>`;

const afterResult = (_reply, conversation) => conversation.at(-1).role === "tool";
const hasCalls = ({ finish }) => finish === "tool_calls";
const isAnswer = ({ finish }) => finish === "stop";

/** A fault strikes the first reply that `strikes` accepts. `spoil` gives the response; none resets the connection. */
const FAULTS = [
  {
    name: "rate limit",
    strikes: afterResult,
    spoil: () => refusal(429, "rate_limit_error", "Rate limit reached.", { "retry-after": "1" }),
  },
  { name: "server error", strikes: afterResult, spoil: () => refusal(503, "server_error", "Service unavailable.") },
  { name: "reset", strikes: afterResult, spoil: () => undefined },
  { name: "cut call", strikes: hasCalls, spoil: (reply) => ({ status: 200, text: halfOf(reply) }) },
  { name: "cut answer", strikes: isAnswer, spoil: (reply) => ({ status: 200, text: halfOf(reply) }) },
  {
    name: "error in the stream",
    strikes: afterResult,
    spoil: (reply) => ({
      status: 200,
      text: halfOf(reply) + eventOf(errorOf("server_error", "Internal server error")),
    }),
  },
  {
    name: "empty reply",
    strikes: afterResult,
    spoil: (reply) => stream({ ...reply, text: "", calls: [], finish: "stop" }),
  },
  {
    name: "call as text",
    strikes: hasCalls,
    spoil: (reply) => stream({ ...reply, text: reply.calls.map(markupOf).join("\n"), calls: [], finish: "stop" }),
  },
  {
    name: "call sent twice",
    strikes: hasCalls,
    spoil: (reply) =>
      stream({ ...reply, calls: reply.calls.flatMap((call) => [call, { ...call, id: `${call.id}b` }]) }),
  },
];

/** Every third fault, so that three numbers in a row cover them all. */
export const faultsFor = (number) => FAULTS.filter((_, index) => index % 3 === number % 3);
