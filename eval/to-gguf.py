"""Converts a SmolLM or Granite folder from Hugging Face for llama-server: python to-gguf.py FOLDER OUT.gguf

It needs the package `gguf`, and neither PyTorch nor llama.cpp's source.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

# For each model type: llama.cpp's architecture, and its name for the way that text is split into tokens.
FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    "granite": (gguf.MODEL_ARCH.GRANITE, "refact"),
}

folder, out = Path(sys.argv[1]), sys.argv[2]
config, tokenizer, chat = (
    json.loads((folder / f"{name}.json").read_text()) for name in ("config", "tokenizer", "tokenizer_config")
)
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
architecture, splitting = FAMILIES[config["model_type"]]

writer = gguf.GGUFWriter(out, gguf.MODEL_ARCH_NAMES[architecture])
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
if architecture == gguf.MODEL_ARCH.GRANITE:
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])

ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
vocabulary = sorted(ids, key=ids.get)
types = {
    token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    for token in tokenizer["added_tokens"]
}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre(splitting)
writer.add_token_list(vocabulary)
writer.add_token_types([types.get(one, gguf.TokenType.NORMAL) for one in vocabulary])
writer.add_token_merges([one if isinstance(one, str) else " ".join(one) for one in tokenizer["model"]["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(chat.get("chat_template") or (folder / "chat_template.jinja").read_text())

names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
for file in sorted(folder.glob("*.safetensors")):
    raw = np.memmap(file, mode="r")
    start = 8 + int(raw[:8].view("<u8")[0])
    for name, tensor in json.loads(bytes(raw[8:start])).items():
        if name == "__metadata__":
            continue
        assert tensor["dtype"] == "BF16", name
        first, last = (start + offset for offset in tensor["data_offsets"])
        weights = (raw[first:last].view("<u2").astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
        # llama.cpp rotates neighbouring rows of a head, where Transformers rotates its two halves.
        if count := heads.get(name.split(".")[-2]):
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = "<f2" if weights.ndim > 1 else "<f4"
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights.astype(kind))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
