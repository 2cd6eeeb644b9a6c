"""Judges: each says what a passage makes of a rule."""

from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from msgspec import Struct, field

from lapse.errors import LapseError
from lapse.rules.judges.base import Judge

if TYPE_CHECKING:
    from lapse.rules.judges.models import Model

JUDGES = ("auto", "text", "semantic")
AGENT = "agent"


class Judging(Struct, frozen=True):
    """Which judge the user asked for, and how it reaches them while it works."""

    name: str = "auto"
    """One of `JUDGES`, `agent`, or `agent:NAME`."""
    command: str | None = None
    """A CLI that judges the summaries."""
    models: Path | None = None
    on_notice: Callable[[str], None] = lambda _: None
    stop: Event = field(default_factory=Event)
    confirm: Callable[[str], bool] = lambda _: False
    """Is told what would be sent to a model, and says whether it may be."""

    @property
    def names_agent(self) -> bool:
        return self.name.partition(":")[0] == AGENT

    @property
    def is_text_alone(self) -> bool:
        """`auto` is the semantic judge where that is ready, and so never downloads anything."""
        if self.command is not None or self.name == "semantic" or self.names_agent:
            return False
        if self.name == "text":
            return True
        from lapse.rules.judges.semantic import is_ready

        return not (self.models or is_ready())

    def fingerprint(self) -> str:
        """Returns a text that changes whenever another judge would do the work."""
        if self.is_text_alone:
            return "text"
        if self.command is None:
            return f"semantic {self.models}"
        from lapse.process import fingerprint, split_command

        try:
            return fingerprint(split_command(self.command, "judge"))
        except LapseError:
            return self.command  # `judge` will say what is wrong with it.

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles the choice alone, for a worker process. The callbacks and the event stay in this one."""
        return Judging, (self.name, self.command, self.models)

    def model(self, format_name: str = "") -> "Model | None":
        """Returns the agent or the command to ask about a transcript of this format, if one was chosen."""
        if self.command is None and not self.names_agent:
            return None
        from lapse.rules.judges.models import agent_model, command_model

        if self.command is None or self.names_agent:
            return agent_model(self.name.partition(":")[2], format_name)
        return command_model(self.command)

    def judge(self) -> Judge:
        """Returns the judge that runs on this machine. Beside a model, that is the text judge."""
        if self.model():
            return text_judge()
        if self.name not in JUDGES:
            raise LapseError(f"there is no judge '{self.name}'; choose one of {', '.join(JUDGES)}")
        if self.is_text_alone:
            return text_judge()
        from lapse.rules.judges.semantic import semantic_judge

        return semantic_judge(self.on_notice, self.models)


def text_judge() -> Judge:
    from lapse.rules.judges.text import TextJudge  # The app paints before it needs any judge.

    return TextJudge()
