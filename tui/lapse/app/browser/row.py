"""One line of the browser: a session, or something that stands under it."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from msgspec import Struct

from lapse.catalog.finding import Session
from lapse.catalog.summary import Subagent, Summary
from lapse.printable import one_line
from lapse.transcript.captions import base_name

if TYPE_CHECKING:
    from lapse.catalog.passages import Match


class SessionRow(Struct, frozen=True):
    """With none of `subagent`, `match` and `more`, it is the session itself. Its text is printable."""

    session: Session
    summary: Summary | None = None
    """None until the session has been read."""
    time: float = 0
    """When the session was last at work."""
    depth: int = 0
    relation: str = ""
    """How it comes from the session that it stands under."""
    turns: tuple[int, ...] = ()
    """Those that the filter asks for."""
    subagent: Subagent | None = None
    match: "Match | None" = None
    first_match: "Match | None" = None
    """The session's, during a search."""
    more: str = ""
    """Counts what is folded away."""

    @property
    def is_session(self) -> bool:
        return not (self.subagent or self.match or self.more)

    @property
    def passage(self) -> "Match | None":
        """The match that the row leads to. Turns that the filter asks for come before the session's first."""
        if self.is_session and not self.turns:
            return self.first_match
        return self.match

    @property
    def key(self) -> Hashable:
        """Identifies the row, and stays the same while the session grows."""
        return self.session.path, self.subagent and self.subagent.id, self.match, bool(self.more)

    @property
    def title(self) -> str:
        return (self.summary and self.summary.title) or one_line(self.session.path.name)

    @property
    def agent(self) -> str:
        return (self.summary and self.summary.agent) or self.session.agent

    @property
    def id(self) -> str:
        return (self.summary and self.summary.session_id) or one_line(self.session.id)

    @property
    def branch(self) -> str:
        return self.summary.branch if self.summary else ""

    @property
    def project(self) -> str:
        if not self.summary:
            return ""
        # A worktree inside a repository is often named only by a number.
        repository = self.summary.project.replace("\\", "/").partition("/.worktrees/")[0]
        return one_line(base_name(repository))
