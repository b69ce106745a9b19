"""Converts a sentence-transformers checkpoint (BERT, mean pooling) to GGUF.

Usage: bert.py CHECKPOINT_FOLDER OUTPUT.gguf
"""

import json
import sys
from pathlib import Path

import gguf
from safetensors.numpy import load_file


def piece(token):
    """llama.cpp marks the start of a word, where WordPiece marks its continuation."""
    if token.startswith("[") and token.endswith("]"):
        return token
    return token[2:] if token.startswith("##") else "\u2581" + token


def main(folder, output):
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    layers = config["num_hidden_layers"]

    out = gguf.GGUFWriter(output, "bert")
    out.add_block_count(layers)
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_layer_norm_eps(config["layer_norm_eps"])
    out.add_causal_attention(False)
    out.add_pooling_type(gguf.PoolingType.MEAN)

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    control = {t["content"] for t in tokenizer["added_tokens"] if t["special"]}
    out.add_tokenizer_model("bert")
    out.add_token_list([piece(t) for t in tokens])
    out.add_token_types([gguf.TokenType.CONTROL if t in control else gguf.TokenType.NORMAL for t in tokens])
    out.add_token_type_count(config["type_vocab_size"])
    out.add_bos_token_id(vocabulary["[CLS]"])
    out.add_sep_token_id(vocabulary["[SEP]"])
    out.add_unk_token_id(vocabulary["[UNK]"])
    out.add_pad_token_id(vocabulary["[PAD]"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, layers)
    for name, weights in load_file(folder / "model.safetensors").items():
        if name != "embeddings.position_ids" and not name.startswith("pooler."):
            out.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), weights)

    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
