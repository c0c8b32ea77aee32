// A one-layer Llama that answers "z" to anything, as a GGUF file. A server templates and caches for it as for any
// other. Each byte is one token.

const [WIDTH, ALIGNMENT] = [32, 32];
const TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const KINDS = { normal: 1, unknown: 2, control: 3, byte: 6 };

function fixed(size, method) {
  return (value) => {
    const bytes = Buffer.alloc(size);
    bytes[method](size === 8 ? BigInt(value) : Number(value));
    return bytes;
  };
}
const count = fixed(8, "writeBigUInt64LE");
const ENCODE = {
  uint32: fixed(4, "writeUInt32LE"),
  int32: fixed(4, "writeInt32LE"),
  float32: fixed(4, "writeFloatLE"),
  bool: fixed(1, "writeUInt8"),
  string: (text) => Buffer.concat([count(Buffer.byteLength(text)), Buffer.from(text)]),
};

function field([key, type, value]) {
  const list = Array.isArray(value)
    ? [ENCODE.uint32(TYPES.array), ENCODE.uint32(TYPES[type]), count(value.length)]
    : [];
  const start = list.length ? list : [ENCODE.uint32(TYPES[type])];
  return Buffer.concat([ENCODE.string(key), ...start, ...[value].flat().map(ENCODE[type])]);
}

const VOCABULARY = [
  ["<unk>", KINDS.unknown],
  ...["<s>", "</s>"].map((text) => [text, KINDS.control]),
  ...Array.from({ length: 256 }, (_, byte) => [`<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`, KINDS.byte]),
  ...[..."▁abcdefghijklmnopqrstuvwxyz"].map((text) => [text, KINDS.normal]),
];

const noise = (index) => Math.sin(index * index + 1) / 8;
const norm = (name) => ({ name, shape: [WIDTH], weight: () => 1 });
const square = (name) => ({ name, shape: [WIDTH, WIDTH], weight: noise });
const [END, Z] = ["</s>", "z"].map((token) => VOCABULARY.findIndex(([text]) => text === token));
/** A table with a row for each token, in which `column` says where the row has its one large weight. */
const rows = (column) => (index) => (index % WIDTH === column(Math.floor(index / WIDTH)) ? 100 : 0);

// Every tensor's size is a multiple of the alignment, so only the header needs padding.
const TENSORS = [
  { name: "token_embd", shape: [WIDTH, VOCABULARY.length], weight: rows((token) => Number(token === Z)) },
  ...["attn_norm", "ffn_norm"].map((name) => norm(`blk.0.${name}`)),
  ...["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"].map((name) =>
    square(`blk.0.${name}`),
  ),
  norm("output_norm"),
  // Any token leads to "z", and that to the end, so each reply is whole.
  { name: "output", shape: [WIDTH, VOCABULARY.length], weight: rows((token) => [Z, END].indexOf(token)) },
];

export function tinyModel(chatTemplate) {
  const fields = [
    ["general.architecture", "string", "llama"],
    ["llama.block_count", "uint32", 1],
    ["llama.context_length", "uint32", 65_536],
    ["llama.embedding_length", "uint32", WIDTH],
    ["llama.feed_forward_length", "uint32", WIDTH],
    ["llama.attention.head_count", "uint32", 1],
    ["llama.attention.layer_norm_rms_epsilon", "float32", 1e-6],
    ["tokenizer.ggml.model", "string", "llama"],
    ["tokenizer.ggml.tokens", "string", VOCABULARY.map(([text]) => text)],
    ["tokenizer.ggml.token_type", "int32", VOCABULARY.map(([, kind]) => kind)],
    ["tokenizer.ggml.add_space_prefix", "bool", false],
    ["tokenizer.chat_template", "string", chatTemplate],
  ];
  const header = [
    Buffer.from("GGUF"),
    ENCODE.uint32(3),
    count(TENSORS.length),
    count(fields.length),
    ...fields.map(field),
  ];
  let data = Buffer.alloc(0);
  for (const { name, shape, weight } of TENSORS) {
    const isFloat32 = ENCODE.uint32(0);
    header.push(
      ENCODE.string(`${name}.weight`),
      ENCODE.uint32(shape.length),
      ...shape.map(count),
      isFloat32,
      count(data.length),
    );
    const weights = Array.from({ length: shape[0] * (shape[1] ?? 1) }, (_, index) => ENCODE.float32(weight(index)));
    data = Buffer.concat([data, ...weights]);
  }
  const start = Buffer.concat(header);
  return Buffer.concat([Buffer.concat([start], Math.ceil(start.length / ALIGNMENT) * ALIGNMENT), data]);
}
