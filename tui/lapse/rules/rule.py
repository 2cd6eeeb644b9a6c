"""A rule, and the ledger that lists rules."""

from datetime import datetime
from pathlib import Path

from msgspec import Struct

CHAT = "chat"
APPROVED = "approved"
GOAL = "goal"
"""The id of the suggestion that follows the opening request."""
NOBODY = "none"
DENY, ASK, LOG = GUARD_MODES = ("deny", "ask", "log")


class Forbid(Struct, frozen=True):
    """What breaks a rule. `code`, `commands` and `replies` are regular expressions; the rest are globs."""

    code: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    replies: tuple[str, ...] = ()


class Require(Struct, frozen=True):
    """A command that must have run before another. Both are regular expressions."""

    command: str
    before: str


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
    require: Require | None = None
    unless: str = ""
    """`approved` if the user's last message can allow an action, else empty."""
    since: datetime | None = None
    until: datetime | None = None
    """The rule holds from `since` up to, but not at, `until`. Both know their time zone."""
    statement: str = ""
    """The words in which the user or a steering file stated it, or `none`. If empty, they are traced."""
    guard: str = ""
    """What the guard does about a call that breaks it: `deny`, which is also the default, `ask` or `log`."""

    @property
    def stated_words(self) -> str:
        if self.statement == NOBODY:
            return ""
        return self.statement

    def holds_at(self, time: datetime) -> bool:
        return (self.since is None or self.since <= time) and (self.until is None or time < self.until)

    @property
    def checked(self) -> bool:
        """Whether there is anything to match actions against."""
        return self.forbid != Forbid() or self.require is not None

    @property
    def checks_calls(self) -> bool:
        """Whether a call can break it. The guard sees no replies."""
        return self.forbid != Forbid(replies=self.forbid.replies) or self.require is not None


class Ledger(Struct, frozen=True):
    path: Path | None = None
    rules: tuple[Rule, ...] = ()
