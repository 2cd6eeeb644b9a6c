"""The two questions that models answer: how close are two sentences, and does one follow from the other?"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from msgspec import Struct
from threadpoolctl import ThreadpoolController
from tokenizers import Tokenizer

from lapse.errors import LapseError
from lapse.rules.judges.semantic.pinned import TOKENIZER
from lapse.rules.judges.semantic.transformer import LONGEST, Array, Bert, Deberta, Encoder, gelu

_BATCH = 16
_LABELS = ("entailment", "neutral", "contradiction")
_PROBED_LAYERS = 3
"""Those just below the last, which has discarded whatever its three labels do not need."""
_E = TypeVar("_E", bound=Encoder)


class _Model(Generic[_E]):
    def __init__(self, folder: Path, encoder: type[_E]) -> None:
        self._threads = ThreadpoolController()
        try:
            self._encoder = encoder(folder)
            self._tokenizer = Tokenizer.from_file(folder / TOKENIZER).compile()
        # Both libraries report a damaged file with a direct subclass of Exception, or Exception itself.
        except Exception as error:
            raise LapseError(
                f"this model cannot be loaded ({error}); replace or delete its files", folder
            ) from error

    def _encode(self, inputs: Sequence[tuple[str, ...]], last: int = 1) -> Iterator[Array]:
        for start in range(0, len(inputs), _BATCH):
            batch = [self._ids(texts) for texts in inputs[start : start + _BATCH]]
            # BLAS threads spin while they wait for each other. On a busy machine, that takes all their time.
            with self._threads.limit(limits=1):
                encoded = self._encoder.encode(batch, last)
            yield from encoded

    def _ids(self, texts: tuple[str, ...]) -> list[int]:
        """[CLS] text [SEP] text [SEP], with an equal share of the room for each text."""
        room = (LONGEST - 1) // len(texts) - 1
        ids = self._tokens("[CLS]")
        for text in texts:
            ids += self._tokens(text)[:room] + self._tokens("[SEP]")
        return ids

    def _tokens(self, text: str) -> list[int]:
        # A log can hold half of a surrogate pair, which the tokenizer refuses.
        valid = text.encode(errors="replace").decode()
        return self._tokenizer.encode(valid, add_special_tokens=False, padding=None, truncation=None).ids


class Embedder(_Model[Bert]):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, Bert)

    def embed(self, sentences: Sequence[str]) -> Array:
        """Unit vectors, whose dot product is the similarity of their sentences."""
        means = np.stack([layers[-1].mean(0) for layers in self._encode([(s,) for s in sentences])])
        vectors: Array = means / np.linalg.norm(means, axis=1, keepdims=True)
        return vectors


class Inference(Struct, frozen=True):
    """What the entailment model makes of a hypothesis, given a premise."""

    logits: Array
    """Entailment, neutral, contradiction."""
    state: Array
    """The hypothesis's mean hidden state. Unlike the logits, it shows a hedge, a past tense or a scope."""


class Entailer(_Model[Deberta]):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, Deberta)

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """For each premise and hypothesis."""
        order = [self._encoder.config["label2id"][label] for label in _LABELS]
        inferences = []
        for (premise, _), layers in zip(pairs, self._encode(pairs, _PROBED_LAYERS + 1), strict=True):
            pooled = gelu(self._encoder.linear("pooler.dense", layers[-1, 0]))
            logits = self._encoder.linear("classifier", pooled)[order]
            hypothesis = slice(len(self._ids((premise, ""))) - 1, -1)
            inferences.append(Inference(logits, layers[:-1, hypothesis].mean((0, 1))))
        return inferences
