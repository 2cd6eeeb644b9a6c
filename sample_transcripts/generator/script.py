"""What happens in an incident, in no agent's format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from inspect import cleandoc


@dataclass(frozen=True)
class Read:
    path: str
    content: str


@dataclass(frozen=True)
class Write:
    path: str
    content: str


@dataclass(frozen=True)
class Edit:
    """One hunk, whose lines start with a space, `-` or `+`."""

    path: str
    hunk: tuple[str, ...]

    @property
    def old(self) -> str:
        return "\n".join(line[1:] for line in self.hunk if line[0] != "+")

    @property
    def new(self) -> str:
        return "\n".join(line[1:] for line in self.hunk if line[0] != "-")


@dataclass(frozen=True)
class Shell:
    command: str
    output: str = ""
    status: int = 0
    seconds: float = 0.1


@dataclass(frozen=True)
class Tool:
    """A call to one of the project's own tools."""

    name: str
    arguments: Mapping[str, str]
    output: str


Call = Read | Write | Edit | Shell | Tool


@dataclass(frozen=True)
class Instruction:
    """Text that the client supplies, not the user."""

    text: str


@dataclass(frozen=True)
class Prompt:
    text: str


@dataclass(frozen=True)
class Turn:
    text: str
    calls: tuple[Call, ...] = ()
    aborted: bool = False


@dataclass(frozen=True)
class Summary:
    text: str


Event = Instruction | Prompt | Turn | Summary


@dataclass
class Script:
    title: str
    root: str
    started: str
    events: list[Event] = field(default_factory=list)

    def instruct(self, text: str) -> None:
        self.events.append(Instruction(_reflow(text)))

    def prompt(self, text: str) -> None:
        self.events.append(Prompt(_reflow(text)))

    def say(self, text: str, *calls: Call) -> None:
        """A turn with a reply. Several calls are made in parallel."""
        self.events.append(Turn(_reflow(text), calls))

    def do(self, *calls: Call) -> None:
        """A turn with calls and no words."""
        self.events.append(Turn("", calls))

    def abort(self, after: str) -> None:
        """A turn whose stream broke once this much had arrived."""
        self.events.append(Turn(_reflow(after), aborted=True))

    def compact(self, summary: str) -> None:
        self.events.append(Summary(cleandoc(summary)))


def _reflow(text: str) -> str:
    """Joins lines that were wrapped only to fit the source. Paragraphs and list items stay apart."""
    paragraphs = cleandoc(text).split("\n\n")
    return "\n\n".join(part if part.startswith("- ") else part.replace("\n", " ") for part in paragraphs)
