"""Writes SmolLM2 as a GGUF file, and a tiny model with its tokenizer and random weights.

The tiny one answers at no cost, which is all that a check of a grammar or a prompt needs.

usage: make_models.py WEIGHTS_FOLDER REAL.gguf TINY.gguf
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np

CONTROL_TOKEN, NORMAL_TOKEN = 3, 1
TINY_WIDTH = 32


def start(path: str, folder: Path, config: dict[str, Any]) -> gguf.GGUFWriter:
    """A file that has the model's shape and tokenizer, and as yet no tensors."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([CONTROL_TOKEN if token in control else NORMAL_TOKEN for token in tokens])
    writer.add_token_merges([it if isinstance(it, str) else " ".join(it) for it in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    return writer


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_real(path: str, folder: Path, config: dict[str, Any]) -> None:
    writer = start(path, folder, config)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    file = np.memmap(folder / "model.safetensors", np.uint8, "r")
    data_start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    header = json.loads(file[8:data_start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        assert entry["dtype"] == "BF16"
        first, last = entry["data_offsets"]
        # A BF16 number is the upper half of a 32-bit float.
        halves = np.array(file[data_start + first : data_start + last]).view(np.uint16)
        tensor = (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
        if projection := re.search(r"([qk])_proj", name):
            # llama.cpp interleaves the two halves of each head that the rotation pairs.
            heads = config["num_attention_heads" if projection[1] == "q" else "num_key_value_heads"]
            tensor = tensor.reshape(heads, 2, tensor.shape[0] // heads // 2, -1).swapaxes(1, 2).reshape(tensor.shape)
        new_name = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 2:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(new_name, gguf.quantize(tensor, kind), raw_dtype=kind)
        else:
            writer.add_tensor(new_name, tensor)
    finish(writer)


def write_tiny(path: str, folder: Path, config: dict[str, Any]) -> None:
    ones = dict.fromkeys(["num_hidden_layers", "num_attention_heads", "num_key_value_heads"], 1)
    writer = start(path, folder, config | ones | {"hidden_size": TINY_WIDTH, "intermediate_size": TINY_WIDTH})
    random = np.random.default_rng(0)
    writer.add_tensor("token_embd.weight", random.normal(0, 0.02, (config["vocab_size"], TINY_WIDTH)).astype("f4"))
    for name in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]:
        writer.add_tensor(f"{name}.weight", np.ones(TINY_WIDTH, "f4"))
    for name in ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]:
        writer.add_tensor(f"blk.0.{name}.weight", random.normal(0, 0.02, (TINY_WIDTH, TINY_WIDTH)).astype("f4"))
    finish(writer)


if __name__ == "__main__":
    weights = Path(sys.argv[1])
    settings = json.loads((weights / "config.json").read_bytes())
    write_real(sys.argv[2], weights, settings)
    write_tiny(sys.argv[3], weights, settings)
