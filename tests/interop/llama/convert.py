"""Downloads a small chat model, and writes it in llama.cpp's format. Usage: convert.py OUT.gguf"""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

Json = dict[str, Any]
Tensor = NDArray[np.float32]


def download(file: str) -> Path:
    return Path(hf_hub_download(MODEL, file))


def add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def add_tokenizer(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    """Reads a safetensors file of bfloat16, a type that the safetensors package cannot give to numpy."""
    with path.open("rb") as file:
        (header_length,) = struct.unpack("<Q", file.read(8))
        header: Json = json.loads(file.read(header_length))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            if entry["dtype"] != "BF16":
                raise ValueError(f"{name} is {entry['dtype']}, not BF16")
            start, end = entry["data_offsets"]
            file.seek(8 + header_length + start)
            upper_halves = np.frombuffer(file.read(end - start), dtype="<u2")
            yield name, (upper_halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave(tensor: Tensor, heads: int) -> Tensor:
    """Hugging Face rotates the two halves of a head against each other, and llama.cpp neighbouring rows."""
    halves = tensor.reshape(heads, 2, tensor.shape[0] // heads // 2, -1)
    return halves.swapaxes(1, 2).reshape(tensor.shape)


def add_tensors(writer: gguf.GGUFWriter, config: Json, path: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in read_tensors(path):
        if name.endswith("q_proj.weight"):
            tensor = interleave(tensor, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            tensor = interleave(tensor, config["num_key_value_heads"])
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        if gguf_name is None:
            raise ValueError(f"llama.cpp has no name for {name}")
        if tensor.ndim == 1:
            writer.add_tensor(gguf_name, tensor)
        else:
            writer.add_tensor(gguf_name, gguf.quants.quantize(tensor, eight_bits), raw_dtype=eight_bits)


def main(out: Path) -> None:
    config: Json = json.loads(download("config.json").read_bytes())
    # A run that is interrupted must not leave a file that looks finished.
    partial = out.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    add_shape(writer, config)
    add_tokenizer(writer, config, json.loads(download("tokenizer.json").read_bytes()))
    add_tensors(writer, config, download("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
