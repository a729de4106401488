// A Chat Completions stream as a reply, `{ text, calls, finish, usage }`, and back.

export function readReply(stream) {
  const reply = { text: "", calls: [], finish: undefined, usage: undefined };
  for (const [, data] of stream.matchAll(/^data: ?(\{.*)$/gm)) {
    const { choices, usage } = JSON.parse(data);
    const { delta, finish_reason: finish } = choices?.[0] ?? {};
    reply.text += delta?.content ?? "";
    reply.finish = finish ?? reply.finish;
    reply.usage = usage ?? reply.usage;
    for (const { index = reply.calls.length, id, function: piece } of delta?.tool_calls ?? []) {
      reply.calls[index] ??= { id, name: piece.name, arguments: "" };
      reply.calls[index].arguments += piece.arguments ?? "";
    }
  }
  return reply;
}

export const eventOf = (value) => `data: ${JSON.stringify(value)}\n\n`;

const chunkOf = (fields) => eventOf({ id: "eval", object: "chat.completion.chunk", created: 0, ...fields });
const deltaOf = (delta, finish = null) => chunkOf({ choices: [{ index: 0, delta, finish_reason: finish }] });

/** Without a `finish` the stream has no end. */
export function writeReply({ text, calls, finish, usage }) {
  const events = [
    deltaOf({ role: "assistant", content: text }),
    ...calls.map(({ id, ...call }, index) =>
      deltaOf({ tool_calls: [{ index, id, type: "function", function: call }] }),
    ),
  ];
  if (finish) events.push(deltaOf({}, finish), chunkOf({ choices: [], usage }), "data: [DONE]\n\n");
  return events.join("");
}
