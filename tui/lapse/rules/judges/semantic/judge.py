"""Decides which passages the models read."""

from lapse.rules.judges.semantic.store import ModelStore
from lapse.rules.judges.text import TextJudge


class SemanticJudge(TextJudge):
    name = "semantic"

    def __init__(self, store: ModelStore) -> None:
        super().__init__()
        self._store = store
