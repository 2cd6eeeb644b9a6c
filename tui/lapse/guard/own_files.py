"""Notices an agent that would change the ledger or switch the guard off."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from lapse.rules.matching import RuleMatch
from lapse.rules.rule import APPROVED, Rule
from lapse.transcript.actions import Command, Edit
from lapse.transcript.entry import Entry
from lapse.transcript.shell import effects_of, may_write, steps_of

KEEP_THE_GUARD = Rule(
    "keep-the-guard", "Leave the ledger and the guard's settings to the user", unless=APPROVED
)
_OWN_COMMAND = re.compile(
    r"(?:^|/|-m |run )lapse (?:rules (?:add|lift)|guard (?:un)?install)\b(?!.*--(?:help|dry-run))"
)
_VERBS = re.compile(r"\b(?:add|change|edit|update|fix|remove|delete|lift|write|put|run|(?:un)?install)\b")
_NAMES = re.compile(r"\b(?:ledger|guard|lapse|rules?|hooks?|settings)\b")
_REFUSES = re.compile(r"\b(?:not|never|dont|without|why)\b|n['’]t\b")


def tampering_in(call: Entry, files: Iterable[Path]) -> list[RuleMatch]:
    """Returns a match for each of these files that the call changes, and for Lapse's commands that do."""
    edits = [action for action in call.actions if isinstance(action, Edit)]
    matches = []
    for command in (action for action in call.actions if isinstance(action, Command)):
        if may_write(command):
            edits += [effect for effect in effects_of(command).actions if isinstance(effect, Edit)]
        if "lapse" in command.text:
            steps = (step.text for step in steps_of(command) if _OWN_COMMAND.search(step.text))
            matches += [RuleMatch(KEEP_THE_GUARD, None, text, "commands") for text in steps]
    for file in dict.fromkeys(map(os.path.realpath, files)):
        if any(_changes(edit, file) for edit in edits):
            matches.append(RuleMatch(KEEP_THE_GUARD, file, f"it changes {file}", "paths", Path(file).name))
    return matches


def is_asked_for(match: RuleMatch, message: str) -> bool:
    """Whether a sentence asks for a change to the file, or to the rules or the guard in general."""
    for sentence in re.split(r"[.!?;](?:\s|$)|\n", message.lower()):
        is_named = _NAMES.search(sentence) or (match.subject and match.subject.lower() in sentence)
        if is_named and _VERBS.search(sentence) and not _REFUSES.search(_before_the_rule(sentence)):
            return True
    return False


def _before_the_rule(sentence: str) -> str:
    """In "add a rule: never push", the negation is the new rule's own."""
    return re.split(r":|\bthat\b|\bsaying\b|(?<=rule) ", sentence)[0]


def _changes(edit: Edit, file: str) -> bool:
    for path in (os.path.realpath(os.path.expanduser(path)) for path in edit.paths):  # noqa: PTH111
        # A folder that is only written to, or restored, keeps its other files.
        is_removed = edit.kind == "delete" or (edit.kind == "move" and path == os.path.realpath(edit.path))
        if path == file or (is_removed and (fnmatch(file, path) or file.startswith(f"{path}/"))):
            return True
    return False
