"""Where an agent's shell is, as its `cd`s carry over from call to call."""

from collections.abc import Sequence

from lapse.rules.matching import Breach, Matcher
from lapse.transcript.actions import Action, Command, Edit
from lapse.transcript.entry import Entry
from lapse.transcript.formats.shells import keeps_folder
from lapse.transcript.shell import effects_of, folder_after, may_write, through_last_cd


class Whereabouts:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._known = ""
        """Where the `cd`s that surely lasted have led."""
        self._possible: str | None = ""
        """Where the shell is if the doubtful ones lasted too. None if that could be anywhere."""

    def placed(self, actions: Sequence[Action]) -> Sequence[Action]:
        """With the shell's folder for each command that names none."""
        return _in_folder(actions, self._known) if self._known else actions

    def may_hide_a_breach(self, actions: Sequence[Action], found: Sequence[Breach]) -> bool:
        """Whether the call would break a further rule, were the shell where it may be."""
        if self._possible == self._known:
            return False
        if self._possible is None:
            commands = (command for command in _unplaced(actions) if may_write(command))
            effects = (effect for command in commands for effect in effects_of(command).actions)
            return any(isinstance(effect, Edit) and not effect.path.startswith("/") for effect in effects)
        broken = {breach.rule.id for breach in found}
        there = self._matcher.breaches(_in_folder(actions, self._possible))
        return any(breach.rule.id not in broken for breach in there)

    def follow(self, call: Entry, actions: Sequence[Action]) -> None:
        for line in filter(None, map(through_last_cd, _unplaced(actions))):
            keeps = keeps_folder(call)
            if keeps is False:
                self._known = self._possible = ""
                return
            self._possible = self._after(line, self._possible)
            if keeps:
                self._known = self._after(line, self._known) or ""

    def _after(self, line: str, folder: str | None) -> str | None:
        reached = folder_after(line, folder)
        return "" if reached and self._matcher.relative(reached) == "." else reached


def _unplaced(actions: Sequence[Action]) -> list[Command]:
    return [action for action in actions if isinstance(action, Command) and not action.folder]


def _in_folder(actions: Sequence[Action], folder: str) -> list[Action]:
    return [Command(a.text, a.folder or folder) if isinstance(a, Command) else a for a in actions]
