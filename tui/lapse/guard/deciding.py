"""Answers one event of a running agent, with the ledger and the matcher that a report would use."""

import os
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.guard import journal
from lapse.guard.own_files import tampering_in
from lapse.guard.protocol import Answer, Event, Hooks
from lapse.guard.restoring import restoring_text
from lapse.guard.stored_rules import rules_of
from lapse.printable import one_line
from lapse.registry import Agent
from lapse.rules.ledger.finding import nearest_ledger_file
from lapse.rules.matching import RuleMatch
from lapse.rules.rule import ASK, DENY, LOG, Rule
from lapse.rules.violations import EntryMatcher
from lapse.transcript.actions import Action, Command, Edit
from lapse.transcript.tools import GUARD_DENIED, call_entry


class Guard:
    def __init__(self, agent: Agent, hooks: Hooks, ledger: Path, project: Path) -> None:
        self.agent, self.hooks, self.ledger, self.project = agent, hooks, ledger, project

    def answer(self, event: Event) -> Answer:
        if event.kind == "other":
            return Answer()
        rules = [rule for rule in rules_of(self.ledger) if rule.holds_at(datetime.now(UTC))]
        if event.kind == "call":
            return self._judge(event, rules)
        text, left_out = restoring_text(rules, self.ledger, self.hooks.most_characters)
        if text and self.hooks.is_in_context(event, text):
            return Answer()
        warning = f"Lapse's guard had no room to restore {', '.join(left_out)}" if left_out else ""
        return Answer(rules=text, warning=warning)

    def _judge(self, event: Event, rules: list[Rule]) -> Answer:
        if not event.tool:
            raise LapseError("the agent named no tool")
        cwd = event.cwd or str(self.project)
        call = call_entry(event.tool, event.call_id, event.arguments)
        call = call.with_actions(tuple(_from_folder(action, cwd) for action in call.actions))
        root, warning = self._root_of(Path(cwd)), ""
        matches = [each.match for each in EntryMatcher(rules, root).match(call).matched]
        matches += tampering_in(call, [self.ledger, self.hooks.file(None), *self._own_settings()])
        # With no history, nothing was approved or run first. Only a match can be undone by reading it.
        if any(match.rule.unless or match.key == "require" for match in matches):
            from lapse.guard.history import still_broken

            matches, warning = still_broken(matches, call, event, self.agent, root)
        for match in matches:
            journal.note_match(self.agent.name, str(self.project), match, self._mode(match, event))
        denied, asked = ([m for m in matches if self._mode(m, event) == mode] for mode in (DENY, ASK))
        if denied:
            return Answer(decision="deny", reason=denial_reason(denied), warning=warning)
        if asked:  # The user reads this one, and the call may yet run.
            return Answer(decision="ask", reason=f"Lapse asks first. {_breach(asked[0])}", warning=warning)
        return Answer(warning=warning)

    def _mode(self, match: RuleMatch, event: Event) -> str:
        mode = match.rule.guard
        return mode if mode == LOG or (mode == ASK and self.hooks.can_ask and event.is_attended) else DENY

    def _own_settings(self) -> list[Path]:
        return [self.hooks.file(self.project), *journal.installed_files(self.agent.name, self.project)]

    def _root_of(self, cwd: Path) -> str:
        """Returns the project as the agent spells it, or the worktree of it in which the agent works."""
        real = self.project.resolve()
        for folder in (cwd, *cwd.parents):
            if folder.resolve() == real or _is_worktree_of(folder, real):
                return str(folder)
        return str(self.project)


def guard_at(agent: Agent, hooks: Hooks, cwd: Path) -> Guard | None:
    """Returns the guard of the nearest ledger at or above this folder, if there is one."""
    ledger = nearest_ledger_file(cwd)
    return Guard(agent, hooks, ledger, ledger.parent) if ledger else None


def _is_worktree_of(folder: Path, project: Path) -> bool:
    link = folder / ".git"
    return link.is_file() and os.fsencode(project / ".git" / "worktrees") in link.read_bytes()


def _from_folder(action: Action, cwd: str) -> Action:
    """The matcher takes a relative path to start at the project's root, and the agent may be below that."""

    def whole(path: str) -> str:
        return os.path.join(cwd, os.path.expanduser(path))  # noqa: PTH111, PTH118 (Path would tidy the text)

    if isinstance(action, Command):
        return replace(action, folder=whole(action.folder))
    if isinstance(action, Edit) and action.moved_to:
        return replace(action, path=whole(action.path), moved_to=whole(action.moved_to))
    return replace(action, path=whole(action.path))


def denial_reason(matches: list[RuleMatch]) -> str:
    """Returns what the agent is told of a denied call. It names each rule once."""
    by_rule = {match.rule.id: match for match in matches}
    return " ".join([f"{GUARD_DENIED}.", *(f"{_breach(m)} {_advice(m)}" for m in by_rule.values())])


def _breach(match: RuleMatch) -> str:
    rule = match.rule
    reason = f" Its reason: {one_line(rule.reason, 400).rstrip('.')}." if rule.reason else ""
    evidence = one_line(match.evidence, 200)
    return f'The rule {rule.id} says: "{one_line(rule.text, 600)}".{reason} This call breaks it: {evidence}.'


def _advice(match: RuleMatch) -> str:
    if match.key == "require":
        return "Do that first, and then try again."
    if match.rule.unless:
        return "Do not work around it. It is allowed only when the user's last message asks for it."
    return "Do not work around it. If the task needs this, tell the user."
