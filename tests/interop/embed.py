"""Embeds texts for the search tests: `embed.py english|multilingual`.

Each line of stdin is a JSON list of texts, and is answered by a line with their vectors.
With `--download`, it only fetches the model.
"""

import json
import os
import sys
from collections.abc import Callable

# NumPy reads this when it is imported.
os.environ.update(OPENBLAS_NUM_THREADS="1")

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

Floats = NDArray[np.float32]
# From one text's token ids to a vector for each token.
Encoder = Callable[[list[int]], Floats]

MOST_TOKENS = 256


def onnx_encoder(repository: str) -> Encoder:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(repository, "onnx/model_quantized.onnx"), options)

    def encode(tokens: list[int]) -> Floats:
        ids = np.array([tokens], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, inputs)[0][0]

    return encode


def bert_encoder(repository: str) -> Encoder:
    """Runs BERT from its safetensors weights, which spares the tests an install of PyTorch."""
    with open(hf_hub_download(repository, "config.json"), encoding="utf-8") as file:
        config = json.load(file)
    weights = load_file(hf_hub_download(repository, "model.safetensors"))

    def linear(name: str, x: Floats) -> Floats:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def layer_norm(name: str, x: Floats) -> Floats:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + config["layer_norm_eps"])
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def attention(name: str, x: Floats) -> Floats:
        query, key, value = (
            linear(f"{name}.{part}", x).reshape(len(x), config["num_attention_heads"], -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        return (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)

    def gelu(x: Floats) -> Floats:
        # The usual approximation, because NumPy has no `erf`.
        return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))

    def encode(tokens: list[int]) -> Floats:
        x = layer_norm(
            "embeddings",
            weights["embeddings.word_embeddings.weight"][tokens]
            + weights["embeddings.position_embeddings.weight"][: len(tokens)]
            + weights["embeddings.token_type_embeddings.weight"][0],
        )
        for number in range(config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = linear(f"{layer}.attention.output.dense", attention(f"{layer}.attention.self", x))
            x = layer_norm(f"{layer}.attention.output", x + attended)
            widened = gelu(linear(f"{layer}.intermediate.dense", x))
            x = layer_norm(f"{layer}.output", x + linear(f"{layer}.output.dense", widened))
        return x

    return encode


def main() -> None:
    repository, load = {
        "english": ("Xenova/all-MiniLM-L6-v2", onnx_encoder),
        "multilingual": ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", bert_encoder),
    }[sys.argv[1]]
    encode = load(repository)
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json")).compile()
    if "--download" in sys.argv:
        return
    for line in sys.stdin.buffer:
        vectors: list[list[float]] = []
        # One at a time, so that a vector does not depend on the rest of its batch.
        for text in json.loads(line):
            tokens = tokenizer.encode(text, padding=None, truncation=Truncation(MOST_TOKENS)).ids
            vectors.append(encode(tokens).mean(0).tolist())
        print(json.dumps(vectors), flush=True)


if __name__ == "__main__":
    main()
