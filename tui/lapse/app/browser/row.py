"""One line of the browser: a session, or something that stands under it."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from msgspec import Struct

from lapse.catalog.finding import Session
from lapse.catalog.summary import Subagent, Summary
from lapse.printable import one_line
from lapse.transcript.captions import base_name

if TYPE_CHECKING:
    from lapse.catalog.searching import Match


class Row(Struct, frozen=True):
    """With none of `subagent`, `match` and `more`, it is the session itself. Its text is printable."""

    session: Session
    summary: Summary | None = None
    """None until the session has been read."""
    time: float = 0
    """When the session was last at work."""
    depth: int = 0
    turns: tuple[int, ...] = ()
    """Those that the filter asks for."""
    subagent: Subagent | None = None
    match: "Match | None" = None
    more: str = ""
    """Counts what is folded away."""

    @property
    def is_session(self) -> bool:
        return not (self.subagent or self.match or self.more)

    @property
    def key(self) -> Hashable:
        """Stays the same while the session grows."""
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
    def project(self) -> str:
        return one_line(base_name(self.summary.project)) if self.summary else ""
