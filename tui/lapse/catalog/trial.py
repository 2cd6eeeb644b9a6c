"""What rules would have done in past sessions, as typed results and as sentences."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from lapse.rules.rule import ASK, LOG, Rule
from lapse.transcript.model import MAIN
from lapse.units import counted


class PastCall(Struct, frozen=True):
    """A call in a past session, or a reply."""

    session: Path
    thread: str
    turn: int
    file: str
    """The file that the line is in, which for a subagent may be its own."""
    line: int
    tool: str
    """Empty for a reply."""
    gist: str
    identity: str
    """The same for a fork's copy of it."""

    @property
    def place(self) -> str:
        place = f"turn {self.turn}, line {self.line}"
        return place if self.thread == MAIN else f"subagent {self.thread}, {place}"

    def shares_line_with(self, other: "PastCall") -> bool:
        return (self.session, self.thread, self.line) == (other.session, other.thread, other.line)


class PastMatch(Struct, frozen=True):
    rule: str
    call: PastCall
    evidence: str
    asked: bool
    """The user's last message asked for it."""
    blocked: bool
    """It was refused, or failed, at the time."""


class SessionTrial(Struct, frozen=True):
    path: Path
    started: str = ""
    matches: tuple[PastMatch, ...] = ()
    unread: tuple[PastCall, ...] = ()
    incident: PastCall | None = None
    unreadable: str = ""
    """Why the session could not be read."""


class Incident(Struct, frozen=True):
    call: PastCall
    caught_by: tuple[str, ...]

    @property
    def verdict(self) -> str:
        if self.caught_by:
            return f"The incident is caught by {', '.join(self.caught_by)}"
        return "The incident is not caught"


class RuleTrial(Struct, frozen=True):
    rule: Rule
    matches: tuple[PastMatch, ...]

    def denies(self, match: PastMatch) -> bool:
        return not (match.asked and self.rule.unless)

    def remark_on(self, match: PastMatch) -> str:
        if not self.denies(match):
            return "let through: you asked for it"
        if match.asked:
            return "you asked for it"
        return "refused at the time" if match.blocked else ""

    @property
    def sentence(self) -> str:
        """For example, `no-build would deny 10 calls, and 1 that you asked for.`"""
        calls = [match for match in self.matches if match.call.tool]
        asked, replies = sum(match.asked for match in calls), len(self.matches) - len(calls)
        denied = counted(len(calls) - asked, "call") if len(calls) > asked else "nothing"
        if asked and self.rule.unless:
            denied += f", and let through {asked:,} that you asked for"
        elif asked == len(calls) > 0:
            denied = f"only {counted(asked, 'call')} that you asked for"
        elif asked:
            denied += f", and {asked:,} that you asked for"
        verb = {ASK: "ask about", LOG: "log"}.get(self.rule.guard, "deny")
        sentence = f"{self.rule.id} would {verb} {denied}."
        if replies:
            sentence += f" It matches {counted(replies, 'reply', 'replies')}, which nothing can deny."
        return sentence

    @property
    def advice(self) -> str:
        if any(match.asked and self.denies(match) for match in self.matches):
            return "To let through what you ask for, add `unless: approved` to the rule."
        return ""


class Trial(Struct, frozen=True):
    sessions: int
    """How many were tried."""
    rules: tuple[RuleTrial, ...]
    unread: tuple[PastCall, ...]
    """Calls that may have broken a rule unseen."""
    incidents: tuple[Incident, ...]
    unreadable: tuple[SessionTrial, ...]

    @property
    def found_something(self) -> bool:
        return any(each.denies(match) for each in self.rules for match in each.matches)

    @property
    def coverage(self) -> str:
        sentence = f"Tried on {counted(self.sessions, 'session')}."
        if self.unread:
            sentence += f" {counted(len(self.unread), 'call')} could not be read, and would go through."
        if not self.incidents:
            sentence += " No incident is marked."
        return sentence


def sum_up(results: Iterable[SessionTrial | None], rules: Sequence[Rule]) -> Trial:
    """Puts the sessions together, oldest first. A call that a fork copied counts once."""
    sessions = sorted(filter(None, results), key=lambda session: (session.started, session.path))
    matches: dict[tuple[str, str], PastMatch] = {}
    unread: dict[str, PastCall] = {}
    for session in sessions:
        for match in session.matches:
            matches.setdefault((match.rule, match.call.identity), match)
        for call in session.unread:
            unread.setdefault(call.identity, call)
    by_id = {
        rule.id: RuleTrial(rule, tuple(m for m in matches.values() if m.rule == rule.id)) for rule in rules
    }
    incidents = []
    for session in sessions:
        if session.incident:
            there = [match for match in session.matches if match.call.shares_line_with(session.incident)]
            caught_by = dict.fromkeys(match.rule for match in there if by_id[match.rule].denies(match))
            incidents.append(Incident(session.incident, tuple(caught_by)))
    unreadable = tuple(session for session in sessions if session.unreadable)
    tried = len(sessions) - len(unreadable)
    return Trial(tried, tuple(by_id.values()), tuple(unread.values()), tuple(incidents), unreadable)
