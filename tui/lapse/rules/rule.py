"""A rule, and the ledger that lists rules."""

from pathlib import Path

from msgspec import Struct

CHAT = "chat"


class Forbid(Struct, frozen=True):
    """What breaks a rule. `code` and `commands` are regular expressions; `paths` and `tools` are globs."""

    code: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()


class Rule(Struct, frozen=True):
    id: str
    text: str
    reason: str = ""
    scope: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    source: str = CHAT
    """`chat`, or the steering file that states the rule."""
    forbid: Forbid = Forbid()
    enforced_by: str = ""

    @property
    def checked(self) -> bool:
        """Whether there is anything to match actions against."""
        return self.forbid != Forbid()


class Ledger(Struct, frozen=True):
    path: Path | None = None
    rules: tuple[Rule, ...] = ()
