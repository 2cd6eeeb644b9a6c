"""Finds the clauses closest to each rule, and measures each against it."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from lapse.rules.judges.semantic.features import (
    BACKWARD,
    FORWARD,
    Features,
    of_entailment,
    of_retrieval,
    of_wording,
)
from lapse.rules.judges.semantic.models import Embedder, Entailer
from lapse.rules.judges.semantic.phrasing import Premise, as_statement, plain
from lapse.rules.judges.semantic.pinned import EMBEDDING, ENTAILMENT
from lapse.rules.judges.semantic.store import ModelStore
from lapse.rules.judges.semantic.transformer import Array

RELATED = 0.15
"""The least similarity at which a clause can speak of a rule, however vaguely."""

_MOST_CANDIDATES = 3
_FURTHEST_BEHIND = 0.25
_MOST_REMEMBERED = 20_000


class Candidate(Struct, frozen=True):
    clause: Premise
    features: Features

    @property
    def sentence(self) -> str:
        return self.clause.sentence.text


class Retriever:
    """Loads each model when it is first needed."""

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._vectors: dict[str, Array] = {}

    def candidates(self, rule: str, clauses: Sequence[Premise], least: float = RELATED) -> list[Candidate]:
        """The few clauses whose similarity to the rule is `least` or more, closest first."""
        closest = self._closest(rule, clauses, least)
        if not closest:
            return []
        pairs = [(as_statement(clause.in_full), as_statement(rule)) for _, clause in closest]
        inferences = self._entailer.infer(pairs + [(rule, clause) for clause, rule in pairs])
        return [
            Candidate(
                clause,
                of_retrieval(similarity, best=closest[0][0])
                | of_entailment(FORWARD, inferences[n])
                | of_entailment(BACKWARD, inferences[len(pairs) + n])
                | of_wording(rule, clause),
            )
            for n, (similarity, clause) in enumerate(closest)
        ]

    def _closest(self, rule: str, clauses: Sequence[Premise], least: float) -> list[tuple[float, Premise]]:
        if not clauses:
            return []
        wanted, *vectors = self._embed([plain(rule), *(plain(clause.text) for clause in clauses)])
        scored = [(float(vector @ wanted), clause) for vector, clause in zip(vectors, clauses, strict=True)]
        scored.sort(key=lambda pair: -pair[0])
        floor = max(least, scored[0][0] - _FURTHEST_BEHIND)
        return [pair for pair in scored[:_MOST_CANDIDATES] if pair[0] >= floor]

    def _embed(self, texts: list[str]) -> list[Array]:
        """Every rule asks about the same clauses, and each summary repeats much of the one before."""
        if len(self._vectors) > _MOST_REMEMBERED:
            self._vectors.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        if new:
            self._vectors.update(zip(new, self._embedder.embed(new), strict=True))
        return [self._vectors[text] for text in texts]

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._store.fetch(EMBEDDING))

    @cached_property
    def _entailer(self) -> Entailer:
        return Entailer(self._store.fetch(ENTAILMENT))
