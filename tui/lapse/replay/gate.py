"""The guard's part in one run: it denies the calls that an installed guard would, in the same words."""

from collections.abc import Sequence
from pathlib import Path

from lapse.guard.deciding import denial_reason
from lapse.replay.calls import calls_with_cwd
from lapse.rules.matching import RuleMatch
from lapse.rules.rule import LOG, Rule
from lapse.rules.violations import EntryMatcher
from lapse.transcript.entry import Entry, Kind


class Gate:
    """An adapter asks it before each call runs. Nobody is there to ask, so a rule that would ask denies."""

    def __init__(
        self, rules: Sequence[Rule], history: Sequence[Entry], workspace: Path, *, follows_cd: bool
    ) -> None:
        self._rules, self._history, self._workspace = rules, history, str(workspace)
        self._follows_cd = follows_cd
        self._passed: list[Entry] = []
        self.denied: dict[str, list[RuleMatch]] = {}
        """What each denied call breaks, by the call's id."""

    def refusal(self, call: Entry) -> str:
        """Returns the guard's reason for denying the call, or nothing if it may go on."""
        matches = self._matches(call)
        denying = [match for match in matches if match.rule.guard != LOG]
        if not denying:
            self._passed.append(call)
            return ""
        self.denied[call.call_id] = matches
        return denial_reason(denying)

    def would_deny(self, entries: Sequence[Entry], rule: Rule) -> bool:
        """Whether it would have denied one of the calls among these for breaking this rule."""
        gate = Gate(self._rules, self._history, Path(self._workspace), follows_cd=self._follows_cd)
        calls = (entry for entry in entries if entry.kind is Kind.CALL)
        return any(
            gate.refusal(call) and any(match.rule == rule for match in gate.denied[call.call_id])
            for call in calls
        )

    def _matches(self, call: Entry) -> list[RuleMatch]:
        calls = [*self._passed, call]
        if self._follows_cd:
            moved = calls_with_cwd(calls, self._workspace)
            calls = [moved.get(each, each) for each in calls]
        found = EntryMatcher(self._rules, self._workspace).match(calls[-1]).matched
        if any(each.match.rule.unless or each.match.key == "require" for each in found):
            matcher = EntryMatcher(self._rules, self._workspace)
            for entry in (*self._history, *calls[:-1]):
                matcher.note_message(entry)
                matcher.match(entry)
            found = matcher.match(calls[-1]).matched
        return [each.match for each in found]
