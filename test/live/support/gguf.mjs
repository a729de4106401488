// Converts a Granite 4.0 checkpoint (attention layers only, bfloat16 safetensors) to an 8-bit GGUF file.
// llama.cpp's own converter needs Python and PyTorch, and conda-forge's build leaves it out.
import { open, readFile, rename } from "node:fs/promises";
import { join } from "node:path";

export const CHECKPOINT_FILES = ["config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors"];

const ALIGNMENT = 32;
const BLOCK = 32;
const VALUE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR = { float32: 0, q8: 8 };
const TOKEN = { normal: 1, control: 3, userDefined: 4 };

/** The gate's rows, then those of the up projection. */
const FUSED = "shared_mlp.input_linear";

const NAMES = [
  ["model.embed_tokens", "token_embd"],
  ["model.norm", "output_norm"],
  ["model.layers", "blk"],
  ["input_layernorm", "attn_norm"],
  ["post_attention_layernorm", "ffn_norm"],
  ["self_attn.o_proj", "attn_output"],
  [/self_attn\.([qkv])_proj/, "attn_$1"],
  ["shared_mlp.output_linear", "ffn_down"],
];

const bytesOf = (array) => Buffer.from(array.buffer);
const uint32 = (value) => bytesOf(Uint32Array.of(value));
const uint64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)));
const padding = (length) => (ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT;

const ENCODE = {
  uint32,
  int32: uint32,
  float32: (value) => bytesOf(Float32Array.of(value)),
  bool: (value) => Buffer.of(Number(value)),
  string: (text) => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]),
};

function encodeField([key, type, value]) {
  const body = Array.isArray(value)
    ? [uint32(VALUE.array), uint32(VALUE[type]), uint64(value.length), ...value.map(ENCODE[type])]
    : [uint32(VALUE[type]), ENCODE[type](value)];
  return Buffer.concat([ENCODE.string(key), ...body]);
}

function fieldsOf(config, { model, added_tokens: added }, template) {
  const tokens = [];
  for (const [token, id] of Object.entries(model.vocab)) tokens[id] = token;
  const types = tokens.map(() => TOKEN.normal);
  for (const { id, special } of added) types[id] = special ? TOKEN.control : TOKEN.userDefined;
  return [
    ["general.architecture", "string", "granite"],
    ["granite.block_count", "uint32", config.num_hidden_layers],
    ["granite.context_length", "uint32", config.max_position_embeddings],
    ["granite.embedding_length", "uint32", config.hidden_size],
    ["granite.feed_forward_length", "uint32", config.shared_intermediate_size],
    ["granite.attention.head_count", "uint32", config.num_attention_heads],
    ["granite.attention.head_count_kv", "uint32", config.num_key_value_heads],
    ["granite.attention.layer_norm_rms_epsilon", "float32", config.rms_norm_eps],
    ["granite.rope.freq_base", "float32", config.rope_theta],
    ["granite.attention.scale", "float32", config.attention_multiplier],
    ["granite.embedding_scale", "float32", config.embedding_multiplier],
    ["granite.residual_scale", "float32", config.residual_multiplier],
    ["granite.logit_scale", "float32", config.logits_scaling],
    ["tokenizer.ggml.model", "string", "gpt2"],
    ["tokenizer.ggml.pre", "string", "dbrx"],
    ["tokenizer.ggml.tokens", "string", tokens],
    ["tokenizer.ggml.token_type", "int32", types],
    ["tokenizer.ggml.merges", "string", model.merges.map((pair) => [pair].flat().join(" "))],
    ["tokenizer.ggml.bos_token_id", "uint32", config.bos_token_id],
    ["tokenizer.ggml.eos_token_id", "uint32", config.eos_token_id],
    ["tokenizer.ggml.add_bos_token", "bool", false],
    ["tokenizer.chat_template", "string", template],
  ];
}

/** A bfloat16 is the upper half of a float32. */
function widen(bytes) {
  const halves = new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2);
  const words = new Uint32Array(halves.length);
  for (let index = 0; index < halves.length; index++) words[index] = halves[index] << 16;
  return new Float32Array(words.buffer);
}

/** Hugging Face keeps the two halves of a head's rotary pairs apart; llama.cpp wants each pair together. */
function interleave(values, columns, headSize) {
  const result = new Float32Array(values.length);
  for (let row = 0; row < values.length / columns; row++) {
    const within = row % headSize;
    const from = row - within + (within % 2) * (headSize / 2) + (within >> 1);
    result.set(values.subarray(from * columns, (from + 1) * columns), row * columns);
  }
  return result;
}

/** The bits of the float16 nearest to a small positive number. */
function toHalf(value) {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  return ((exponent + 14) << 10) + Math.round(value / 2 ** (exponent - 10));
}

/** Q8_0: each block is one float16 scale and 32 signed bytes. */
function quantize(values) {
  const result = Buffer.alloc((values.length / BLOCK) * (BLOCK + 2));
  for (let start = 0, at = 0; start < values.length; start += BLOCK, at += BLOCK + 2) {
    let largest = 0;
    for (let index = start; index < start + BLOCK; index++) largest = Math.max(largest, Math.abs(values[index]));
    if (largest === 0) continue;
    const scale = largest / 127;
    result.writeUInt16LE(toHalf(scale), at);
    for (let index = 0; index < BLOCK; index++) result[at + 2 + index] = Math.round(values[start + index] / scale);
  }
  return result;
}

function tensorsOf(checkpoint, config) {
  const start = 8 + Number(checkpoint.readBigUInt64LE(0));
  const { __metadata__, ...index } = JSON.parse(checkpoint.toString("utf8", 8, start));
  return Object.entries(index).flatMap(([given, { dtype, shape, data_offsets: range }]) => {
    if (dtype !== "BF16") throw new Error(`${given} is ${dtype}, and only BF16 checkpoints can be converted.`);
    const name = NAMES.reduce((text, [from, to]) => text.replace(from, to), given);
    let values = widen(checkpoint.subarray(start + range[0], start + range[1]));
    if (/attn_[qk]\./.test(name)) {
      values = interleave(values, shape[1], config.hidden_size / config.num_attention_heads);
    }
    if (shape.length === 1) return { name, shape, type: TENSOR.float32, data: bytesOf(values) };
    if (!name.includes(FUSED)) return { name, shape, type: TENSOR.q8, data: quantize(values) };
    const half = values.length / 2;
    return ["ffn_gate", "ffn_up"].map((part, index) => ({
      name: name.replace(FUSED, part),
      shape: [shape[0] / 2, shape[1]],
      type: TENSOR.q8,
      data: quantize(values.subarray(index * half, (index + 1) * half)),
    }));
  });
}

export async function convertToGguf(folder, target) {
  const [config, tokenizer, template, checkpoint] = await Promise.all(
    CHECKPOINT_FILES.map((name) => readFile(join(folder, name))),
  );
  const fields = fieldsOf(JSON.parse(config), JSON.parse(tokenizer), String(template));
  const tensors = tensorsOf(checkpoint, JSON.parse(config));

  const head = [
    Buffer.from("GGUF"),
    uint32(3),
    uint64(tensors.length),
    uint64(fields.length),
    ...fields.map(encodeField),
  ];
  let offset = 0;
  for (const { name, shape, type, data } of tensors) {
    head.push(
      ENCODE.string(name),
      uint32(shape.length),
      ...shape.toReversed().map(uint64),
      uint32(type),
      uint64(offset),
    );
    offset += data.length + padding(data.length);
  }

  const file = await open(`${target}.part`, "w");
  for (const bytes of [Buffer.concat(head), ...tensors.map(({ data }) => data)]) {
    await file.writeFile(Buffer.concat([bytes, Buffer.alloc(padding(bytes.length))]));
  }
  await file.close();
  await rename(`${target}.part`, target);
}
