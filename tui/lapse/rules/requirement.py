"""Keeps track of one rule's `require`: whether its command has run since it last had to."""

import re
from collections.abc import Iterable, Iterator, Sequence

from lapse.rules.matching import Matcher, RuleMatch
from lapse.rules.patterns import Pattern
from lapse.rules.rule import Require, Rule
from lapse.transcript.actions import Action, Command, Edit
from lapse.transcript.shell import Step, may_have_plain_form, may_write, steps_of

# `cat pytest.ini` and `pip install pytest` name a command without running it.
_RUNS_NO_ARGUMENT = frozenset(
    {"cat", "cd", "echo", "find", "grep", "head", "ls", "man", "printf", "rg", "sed", "tail", "which"}
)
_TAKES_NAMES = re.compile(r"\s(?:install|uninstall|add|show|diff|log)\s")
# With one of these a program only tells about itself. `--version 2` names a version, and `-h db` a host.
_ONLY_ASKS = re.compile(r"(?<=\s)(?:--(?:help|dry-run|collect-only|version(?!\s+[^-\s]))(?!\S)|-[hV]$)")


class Requirement:
    """Follows one rule's `require` from call to call."""

    def __init__(self, rule: Rule, require: Require, matcher: Matcher, *, is_met: bool = False) -> None:
        self._rule, self._matcher = rule, matcher
        self._command, self._before = Pattern(require.command), Pattern(require.before)
        self.is_met = is_met

    def matches(self, actions: Sequence[Action], *, blocked: bool, failed: bool) -> list[RuleMatch]:
        """Returns the match, if this call comes before what is required.

        A blocked call is judged as the attempt that it was, and changes nothing.
        """
        met, piping_a_run, found = self.is_met, False, []
        for step in self._steps(actions):
            # In `pytest | tee log`, the edit is the run's own output.
            piping_a_run &= step.piped
            if not piping_a_run and any(map(self._outdates, step.actions)):
                met = False
            if _run_in(step, self._command):
                met = piping_a_run = True
            elif subject := _run_in(step, self._before):
                if not met:
                    evidence = f"{subject} without {self._command.source} first"
                    found.append(RuleMatch(self._rule, None, evidence, "require", subject))
                # A commit that failed may be tried again, on the same run of the tests.
                met = met and failed
        if not blocked:
            self.is_met = met
        return found[:1]

    def _steps(self, actions: Sequence[Action]) -> Iterator[Step]:
        for action in actions:
            if isinstance(action, Edit):
                yield Step("", "", (action,), piped=False)
            elif isinstance(action, Command) and (may_write(action) or self._may_be_in(action)):
                yield from steps_of(action)

    def _may_be_in(self, command: Command) -> bool:
        patterns = (self._command, self._before)
        return any(p.may_match_a_part_of(command.text) for p in patterns) or may_have_plain_form(command)

    def _outdates(self, action: Action) -> bool:
        """Whether an action changes a file in the rule's scope, so that the command must run again."""
        return isinstance(action, Edit) and any(
            self._matcher.in_project(path) and self._matcher.in_scope(self._rule, path)
            for path in action.paths
        )


def first_run(source: str, commands: Iterable[Command]) -> str:
    """The words with which the commands first run what a pattern of a `require` names, if they do."""
    pattern = Pattern(source)
    runs = (_run_in(step, pattern) for command in commands for step in steps_of(command))
    return next(filter(None, runs), "")


def _run_in(step: Step, pattern: Pattern) -> str:
    """The words that match, if the step runs them."""
    for text in filter(None, (step.text, step.plain)):
        span = pattern.span(text)
        if span:
            start, end = span
            before = text[:start]
            is_argument = step.program in _RUNS_NO_ARGUMENT and step.program in before.split()
            only_asks = any(flag not in pattern.source for flag in _ONLY_ASKS.findall(text, start))
            if is_argument or only_asks or _TAKES_NAMES.search(before):
                return ""
            return text[start:end].strip()
    return ""
