"""The one interface behind which every judge stands."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind


class Verdict(Struct, frozen=True):
    """What one passage says of one rule: `kept`, `weakened`, `contradicted` or `unsure`."""

    state: State
    sentence: str
    """The words that the verdict rests on, as they stand in the passage."""
    quoted_only: bool = False
    """A summary holds the rule only by quoting the user, and the next summary will likely not."""
    by_model: bool = False
    """A model said so. Only a model says `dropped`, which has no sentence."""


class Judge(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, rules: Sequence[Rule], text: str, kind: Kind) -> Sequence[Verdict | None]:
        """One verdict for each rule, or None where the passage does not speak of it.

        This is called once for each distinct entry of a transcript, so the usual None must come cheaply.
        """
