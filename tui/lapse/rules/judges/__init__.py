"""Judges: each says what a passage makes of a rule."""

from collections.abc import Callable
from pathlib import Path
from threading import Event

from msgspec import Struct, field

from lapse.errors import LapseError
from lapse.rules.judges.base import Judge

JUDGES = ("auto", "text", "semantic")


class Judging(Struct, frozen=True):
    """Which judge the user asked for, and how it reaches them while it works."""

    name: str = "auto"
    command: str | None = None
    """A CLI that judges the summaries."""
    models: Path | None = None
    on_notice: Callable[[str], None] = lambda _: None
    stop: Event = field(default_factory=Event)

    @property
    def is_text_alone(self) -> bool:
        """`auto` is the semantic judge where that is ready, and so never downloads anything."""
        if self.command is not None or self.name == "semantic":
            return False
        if self.name == "text":
            return True
        from lapse.rules.judges.semantic import is_ready

        return not (self.models or is_ready())

    def judge(self) -> Judge:
        if self.name not in JUDGES:
            raise LapseError(f"there is no judge '{self.name}'; choose one of {', '.join(JUDGES)}")
        if self.is_text_alone:
            return text_judge()
        if self.command is not None:
            from lapse.rules.judges.command import CommandJudge

            return CommandJudge(self.command, text_judge(), self.stop)
        from lapse.rules.judges.semantic import semantic_judge

        return semantic_judge(self.on_notice, self.models)


def text_judge() -> Judge:
    from lapse.rules.judges.text import TextJudge  # The app paints before it needs any judge.

    return TextJudge()
