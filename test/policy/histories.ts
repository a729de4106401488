// The same few messages in each of the three history formats.
export const user = (content = "go") => ({ role: "user", content });

export const chat = {
  say: (content = "ok") => ({ role: "assistant", content }),
  calls: (...ids) => ({
    role: "assistant",
    content: null,
    tool_calls: ids.map((id) => ({ id, type: "function", function: { name: "f", arguments: "{}" } })),
  }),
  result: (id, content = "real") => ({ role: "tool", tool_call_id: id, content }),
};

export const responses = {
  say: (content = "ok") => ({ type: "message", role: "assistant", content }),
  think: (id = "rs_1") => ({ type: "reasoning", id }),
  call: (id) => ({ type: "function_call", call_id: id, name: "f", arguments: "{}" }),
  result: (id, output = "real") => ({ type: "function_call_output", call_id: id, output }),
};

export const blocks = {
  assistant: (...content) => ({ role: "assistant", content }),
  text: (text = "ok") => ({ type: "text", text }),
  call: (id) => ({ type: "toolCall", id, name: "f", arguments: {} }),
  calls: (...ids) => blocks.assistant(...ids.map(blocks.call)),
  result: (id, text = "real") => ({ role: "toolResult", toolCallId: id, toolName: "f", content: [blocks.text(text)] }),
};
