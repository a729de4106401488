// How each model family writes a call. The evidence is the parsers that servers have for them: llama.cpp's
// common/chat-parser.cpp, vLLM's vllm/tool_parsers and Ollama's model/parsers.

export interface CallMarkup {
  families: string;
  /** The start of a call, with enough of its body to tell it from a mention of the tag. */
  opens: RegExp;
  /** Ordinary text can look like this too, so it counts only as the end of a reply, and with a tool that is on offer. */
  plain?: true;
}

/** What follows an opening tag: JSON, another tag, a name with its arguments, or the end of a reply that was cut. */
const BODY = String.raw`(?=\s{0,40}(?:[{[<]|\x60{3}|$|[\w.:-]{1,128}(?:[({[<]|[ \t]{0,4}(?:[{<\n]|$))))`;
const tag = (pattern: RegExp): RegExp => new RegExp(`(?:${pattern.source})${BODY}`, "gi");

export const CALL_MARKUP: readonly CallMarkup[] = [
  {
    // Also <tool_calls>, <TOOLCALL>, <function_calls>, and those with a maker's prefix or a checkpoint's suffix.
    families: "Hermes, Qwen, GLM, Granite, ERNIE, Hunyuan, Jamba, LongCat, MiniMax, Nemotron, OLMo or Seed",
    opens: tag(/<(?:\w{1,16}[:_])?(?:tool_?(?:calls?|use|code)|function_?calls?)(?::\w{1,16})?>/),
  },
  { families: "Qwen Coder, Llama or Functionary", opens: /<function(?:=| name=")[\w.:-]{1,128}"?\s{0,4}[>{(]/g },
  { families: "Claude, MiniMax or Step", opens: /<(?:\w{1,16}:)?invoke name=["']/g },
  {
    families: "DeepSeek V3.2 or later",
    opens: /<\s?[|｜]{1,2}\s?DSML\s?[|｜]{1,2}\s?(?:invoke name=|\w{0,9}calls>\s*(?=<|$))/g,
  },
  {
    families: "DeepSeek, Kimi, Step, Granite, Phi, LFM, Gemma or GigaChat",
    opens: tag(/<[|｜](?:tool|function)[▁_ \\]{1,2}calls?(?:[▁_ \\]{1,2}(?:section_begin|begin|start))?[|｜]?>/),
  },
  { families: "Kimi K3", opens: /<\|open\|>(?:tools|call)/g },
  { families: "Mistral", opens: tag(/\[TOOL_CALLS\]/) },
  { families: "Llama", opens: tag(/<\|python_(?:tag|start)\|>/) },
  {
    families: "gpt-oss",
    opens:
      /(?:<\|channel\|>|<\|start\|>)?(?:assistant)?(?:commentary|analysis|assistant) to=\w{1,32}\.[\w-]|\bto=functions\.[\w-]/g,
  },
  { families: "Command", opens: tag(/<\|START_ACTION\|>/) },
  { families: "InternLM", opens: tag(/<\|action_start\|>/) },
  { families: "Apertus", opens: tag(/<\|tools_prefix\|>/) },
  { families: "FunctionGemma", opens: tag(/<start_function_call>/) },
  { families: "GigaChat", opens: /function call(?:<\|role_sep\|>\s{0,4})?(?=\{)/g },
  { families: "FireFunction or Phi", opens: /functools\[(?=\s{0,9}\{)/g },
  { families: "LM Studio's default format", opens: tag(/\[TOOL_(?:REQUEST|CALL)\]/) },

  // What is left where a family has no tags, or the server took them out.
  { families: "GLM", opens: /(?<![\w.-])[\w.-]{1,128}\s{0,4}<arg_key>/g, plain: true },
  { families: "Kimi", opens: /\bfunctions\.[\w-]{1,128}(?::\d{1,4})?\s?(?=[{(<])/g, plain: true },
  {
    families: "Gemma or Gemini",
    opens: /\bcall:[\w.:-]{1,128}\{|(?:print\()?\bdefault_api[.:][\w-]{1,128}[({]/g,
    plain: true,
  },
  {
    families: "Mistral or Functionary",
    opens: /(?:^|>>>)[\w.-]{1,128}(?:\[ARGS\]|\n)?\{(?=\s{0,9}["}])/gm,
    plain: true,
  },
  {
    families: "Llama 4, OLMo or LFM",
    opens: /^\[[\w.-]{1,128}\((?=\)|\w{1,64}\s?=)|^[\w.-]{1,128}\((?=\w{1,64}=)/gm,
    plain: true,
  },
  {
    families: "models that copy an agent's transcript",
    opens: /\[(?:calling tool|tool[ _]call):? [\w.-]{1,128}|^Action: [\w.-]{1,128}\nAction Input:/gim,
    plain: true,
  },
  {
    families: "Llama 3, Qwen or xLAM",
    opens:
      /(?:<(?:tools?|response|json|xml)>\s{0,9})?(?:\[\s{0,9})?\{\s{0,9}(?=[\s\S]{0,200}?"(?:name|tool|tool_name|function)"\s?:\s?")(?=[\s\S]{0,300}?"(?:arguments|parameters|args|input)"\s?:)(?![\s\S]{0,200}?"description"\s?:[\s\S]{0,300}?"parameters")"(?:name|type|id|tool|tool_name|tool_calls?|function|arguments|parameters)"/g,
    plain: true,
  },
];
