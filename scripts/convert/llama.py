"""Converts a SmolLM2 checkpoint (Llama architecture, safetensors) to GGUF.

Usage: llama.py CHECKPOINT_FOLDER OUTPUT.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np


def tensors(path):
    """Yields each tensor of a bfloat16 safetensors file as float32."""
    data = np.memmap(path, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    for name, entry in json.loads(bytes(data[8:start])).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 is supported")
        begin, end = entry["data_offsets"]
        halves = data[start + begin : start + end].view("<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def interleave(weights, heads):
    """llama.cpp rotates adjacent pairs, where transformers rotates halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def main(folder, output):
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]

    out = gguf.GGUFWriter(output, "llama", use_temp_file=True)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads)
    out.add_head_count_kv(kv_heads)
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    control = {t["content"] for t in tokenizer["added_tokens"] if t["special"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in control else gguf.TokenType.NORMAL for t in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    # The model's own template leaves tools out.
    out.add_chat_template(Path(__file__).with_name("smollm2.jinja").read_text())

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(folder / "model.safetensors"):
        if "q_proj" in name or "k_proj" in name:
            weights = interleave(weights, heads if "q_proj" in name else kv_heads)
        name = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 1:
            out.add_tensor(name, weights)
        else:
            q8 = gguf.GGMLQuantizationType.Q8_0
            out.add_tensor(name, gguf.quantize(weights, q8), raw_dtype=q8)

    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file(progress=True)
    out.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
