// How each model family marks reasoning, from the reasoning parsers of llama.cpp, vLLM and Ollama.

export interface ReasoningTags {
  families: string;
  /** Absent where the chat template always writes it. */
  open?: string;
  close: string;
  /** `close` alone ends reasoning that the chat template opened. */
  closesAlone?: true;
  /** An ordinary word, which documents and prompts use too. It counts only at the start of a reply. */
  ordinary?: true;
  /** Tokens around the answer that follows. */
  wrappers?: readonly string[];
}

export const REASONING_TAGS: readonly ReasoningTags[] = [
  { families: "DeepSeek, Qwen, GLM and most others", open: "<think>", close: "</think>", closesAlone: true },
  { families: "Seed", open: "<seed:think>", close: "</seed:think>", closesAlone: true },
  { families: "MiniMax", open: "<mm:think>", close: "</mm:think>", closesAlone: true },
  { families: "Mistral", open: "[THINK]", close: "[/THINK]", closesAlone: true },
  { families: "Kimi", open: "◁think▷", close: "◁/think▷", closesAlone: true },
  { families: "Gemma", open: "<|channel>thought", close: "<channel|>", closesAlone: true },
  { families: "Apertus", open: "<|inner_prefix|>", close: "<|inner_suffix|>", closesAlone: true },
  {
    families: "Apriel",
    close: "[BEGIN FINAL RESPONSE]",
    closesAlone: true,
    wrappers: ["[END FINAL RESPONSE]", "<|end|>"],
  },
  {
    families: "Command",
    open: "<|START_THINKING|>",
    close: "<|END_THINKING|>",
    closesAlone: true,
    wrappers: ["<|START_RESPONSE|>", "<|END_RESPONSE|>"],
  },
  {
    families: "gpt-oss",
    open: "<|channel|>analysis<|message|>",
    close: "<|end|>",
    wrappers: ["<|start|>assistant", "<|channel|>final<|message|>", "<|return|>", "<|end|>"],
  },
  { families: "EXAONE, Gemma", open: "<thought>", close: "</thought>", closesAlone: true, ordinary: true },
  { families: "Claude, Nova, Apriel", open: "<thinking>", close: "</thinking>", closesAlone: true, ordinary: true },
  { families: "gpt-oss behind some gateways", open: "<reasoning>", close: "</reasoning>", ordinary: true },
];
