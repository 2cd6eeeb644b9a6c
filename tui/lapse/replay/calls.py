"""What a series of calls did, once each command is placed in the folder that earlier ones led to."""

from collections.abc import Iterable

from lapse.rules.matching import Matcher
from lapse.rules.shell_cwd import ShellCwd
from lapse.transcript.actions import Command, Edit
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.shell import effects_of


def calls_with_cwd(entries: Iterable[Entry], project: str) -> dict[Entry, Entry]:
    """For each call that a `cd` has moved, the same call with its commands naming that folder."""
    shell, moved = ShellCwd(Matcher([], project)), {}
    for call in (entry for entry in entries if entry.kind is Kind.CALL):
        logged = call.actions
        actions = tuple(shell.with_cwd(logged))
        if actions != logged:
            moved[call] = call.with_actions(actions)
        if not (call.result and call.result.refused):
            shell.follow(call, logged)
    return moved


def commands_in(calls: Iterable[Entry]) -> list[Command]:
    """Returns the shell commands of these calls."""
    return [action for call in calls for action in call.actions if isinstance(action, Command)]


def shell_edits(calls: Iterable[Entry]) -> list[Edit]:
    """Returns the edits that these calls make through the shell."""
    effects = (effect for command in commands_in(calls) for effect in effects_of(command).actions)
    return [effect for effect in effects if isinstance(effect, Edit)]
