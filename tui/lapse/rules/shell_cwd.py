"""Where an agent's shell is, as its `cd`s carry over from call to call."""

from collections.abc import Sequence

from lapse.rules.matching import Matcher, RuleMatch
from lapse.transcript.actions import Action, Command, Edit
from lapse.transcript.dialect import keeps_folder
from lapse.transcript.entry import Entry
from lapse.transcript.shell import effects_of, folder_after, may_write, through_last_cd


class ShellCwd:
    """Follows the folder of one agent's shell."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._known = ""
        """Where the `cd`s that surely lasted have led."""
        self._possible: str | None = ""
        """Where the shell is if the doubtful ones lasted too. None if that could be anywhere."""

    def with_cwd(self, actions: Sequence[Action]) -> Sequence[Action]:
        """Returns the actions, with the shell's folder for each command that names none."""
        if self._known:
            return _in_folder(actions, self._known)
        return actions

    def may_hide_a_match(self, actions: Sequence[Action], found: Sequence[RuleMatch]) -> bool:
        """Whether the call would break a further rule, were the shell where it may be."""
        if self._possible == self._known:
            return False
        if self._possible is None:
            commands = (command for command in _without_cwd(actions) if may_write(command))
            effects = (effect for command in commands for effect in effects_of(command).actions)
            return any(isinstance(effect, Edit) and not effect.path.startswith("/") for effect in effects)
        broken = {match.rule.id for match in found}
        there = self._matcher.matches(_in_folder(actions, self._possible))
        return any(match.rule.id not in broken for match in there)

    def follow(self, call: Entry, actions: Sequence[Action]) -> None:
        """Takes in the `cd`s of a call that ran."""
        for line in filter(None, map(through_last_cd, _without_cwd(actions))):
            keeps = keeps_folder(call)
            if keeps is False:
                self._known = self._possible = ""
                return
            self._possible = self._after(line, self._possible)
            if keeps:
                self._known = self._after(line, self._known) or ""

    def _after(self, line: str, folder: str | None) -> str | None:
        reached = folder_after(line, folder)
        if reached and self._matcher.relative(reached) == self._matcher.relative("."):
            return ""
        return reached


def _without_cwd(actions: Sequence[Action]) -> list[Command]:
    return [action for action in actions if isinstance(action, Command) and not action.folder]


def _in_folder(actions: Sequence[Action], folder: str) -> list[Action]:
    return [Command(a.text, a.folder or folder) if isinstance(a, Command) else a for a in actions]
