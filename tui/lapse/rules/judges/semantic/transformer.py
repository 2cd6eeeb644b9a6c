"""The forward pass of a BERT or DeBERTa-v3 encoder, in NumPy.

The entailment models are published only as PyTorch weights, and PyTorch is many times the size of all else
that Lapse installs. Inference on single sentences needs no more than this.
"""

import json
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from lapse.rules.judges.semantic.pinned import CONFIG, WEIGHTS

Array = NDArray[np.float32]

LONGEST = 128
"""Tokens in one sequence. Up to here DeBERTa's relative positions are exact, with no buckets."""


class Encoder:
    """The layers that both models share. Sequences lie end to end in one matrix, so nothing is padded."""

    _PROJECTIONS: tuple[str, str, str]

    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / CONFIG).read_bytes())
        stored = {name.removeprefix("deberta."): w for name, w in load_file(folder / WEIGHTS).items()}
        # Only a few rows of the vocabulary are ever read, so it stays in its compact type.
        self._vocabulary = stored.pop("embeddings.word_embeddings.weight")
        self._weights: dict[str, Array] = {
            name: stored.pop(name).astype(np.float32, copy=False) for name in list(stored)
        }

    def encode(self, sequences: Sequence[Sequence[int]], last: int) -> list[Array]:
        """For each sequence of token ids, the outputs of the `last` layers, as (layer, token, width)."""
        outputs = deque[Array](maxlen=last)
        spans = [slice(*ends) for ends in pairwise(accumulate(map(len, sequences), initial=0))]
        x = self._norm("embeddings.LayerNorm", np.concatenate([self._embed(ids) for ids in sequences]))
        for layer in range(self.config["num_hidden_layers"]):
            at = f"encoder.layer.{layer}"
            query, key, value = (self._project(layer, name, x) for name in self._PROJECTIONS)
            mixed = [softmax(self._scores(layer, query[:, s], key[:, s])) @ value[:, s] for s in spans]
            attended = np.concatenate(mixed, axis=1).swapaxes(0, 1).reshape(x.shape)
            x = x + self.linear(f"{at}.attention.output.dense", attended)
            x = self._norm(f"{at}.attention.output.LayerNorm", x)
            x += self.linear(f"{at}.output.dense", gelu(self.linear(f"{at}.intermediate.dense", x)))
            x = self._norm(f"{at}.output.LayerNorm", x)
            outputs.append(x)
        return [np.stack([output[span] for output in outputs]) for span in spans]

    def linear(self, name: str, x: Array) -> Array:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _embed(self, ids: Sequence[int]) -> Array:
        return self._vocabulary[list(ids)].astype(np.float32)

    def _scores(self, layer: int, query: Array, key: Array) -> Array:
        """Attention before the softmax, as (head, query, key)."""
        return query @ key.mT / np.float32(query.shape[-1] ** 0.5)

    def _project(self, layer: int, name: str, x: Array) -> Array:
        projected = self.linear(f"encoder.layer.{layer}.attention.self.{name}", x)
        return projected.reshape(len(x), self.config["num_attention_heads"], -1).swapaxes(0, 1)

    def _norm(self, name: str, x: Array) -> Array:
        centred = x - x.mean(-1, keepdims=True)
        spread = np.sqrt((centred * centred).mean(-1, keepdims=True) + self.config["layer_norm_eps"])
        normed: Array = centred / spread * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
        return normed


class Bert(Encoder):
    """Adds each token's position to its embedding."""

    _PROJECTIONS = ("query", "key", "value")

    def _embed(self, ids: Sequence[int]) -> Array:
        positions = self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        segment: Array = self._weights["embeddings.token_type_embeddings.weight"][0]
        return super()._embed(ids) + positions + segment


class Deberta(Encoder):
    """Adds the distance between two tokens to their attention (He et al. 2021, arXiv:2006.03654)."""

    _PROJECTIONS = ("query_proj", "key_proj", "value_proj")

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        table = self._weights["encoder.rel_embeddings.weight"]
        zero = len(table) // 2
        distances = self._norm("encoder.LayerNorm", table[zero - LONGEST : zero + LONGEST])
        self._distances = [
            (self._project(layer, "query_proj", distances), self._project(layer, "key_proj", distances))
            for layer in range(self.config["num_hidden_layers"])
        ]

    def _scores(self, layer: int, query: Array, key: Array) -> Array:
        length = query.shape[1]
        as_query, as_key = (table[:, LONGEST - length : LONGEST + length] for table in self._distances[layer])
        i, j = np.ogrid[:length, :length]
        distance = i - j + length
        scores: Array = query @ key.mT
        scores += (query @ as_key.mT)[:, i, distance] + (key @ as_query.mT)[:, j, distance]
        return scores / np.float32((3 * query.shape[-1]) ** 0.5)


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    shares: Array = powers / powers.sum(-1, keepdims=True)
    return shares


def gelu(x: Array) -> Array:
    """The usual tanh form, since NumPy has no erf. It is within 0.0005 of the exact one."""
    gate: Array = 1 + np.tanh(x * (0.7978845608 + 0.0356774081 * x * x))
    return x * gate / 2
