"""Tells what a call was for: running tests, reading a file, or neither; and whether it went wrong."""

import re
from functools import lru_cache

from lapse.transcript.actions import Command, Read
from lapse.transcript.entry import Entry
from lapse.transcript.shell import effects_of

_TEST = re.compile(
    r"(?:^|[\s;&|(/])(?:pytest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|unittest|nextest|bats"
    r"|(?:npm|pnpm|yarn|bun|deno|go|cargo|mix|make|just|mvn|gradlew?|dotnet|swift|rake|bazel)"
    r"(?: run)? (?:test|check)"
    r"|[\w-]{0,20}tests?\.(?:sh|py))\b(?![./-])"
)
_READER = re.compile(r"\b(?:cat|nl|bat|sed)\s")
# A pipe such as `| tail` hides the exit status, so the runner's own last words are read too.
_FAILURES = re.compile(r"\b[1-9]\d* (?:failed|failures?|failing|errors?)\b|^(?:FAILED|FAIL)\b", re.MULTILINE)
_LAST_WORDS = 600
# What follows in a longer command is a file's content, and slow to search.
_COMMAND_CHARACTERS = 2000


def command_of(call: Entry) -> str:
    return "\n".join([action.text for action in call.actions if isinstance(action, Command)])


def runs_tests(call: Entry) -> bool:
    return _is_test(command_of(call)[:_COMMAND_CHARACTERS])


@lru_cache(maxsize=1024)  # Agents run the same commands again and again.
def _is_test(command: str) -> bool:
    return bool(_TEST.search(command))


def reads_of(call: Entry) -> list[Read]:
    """Returns the files that a call read, through a tool or through the shell."""
    reads = []
    for action in call.actions:
        if isinstance(action, Read) and not action.pattern:
            reads.append(action)
        elif isinstance(action, Command) and _READER.search(action.text):
            reads += [effect for effect in effects_of(action).actions if isinstance(effect, Read)]
    return reads


def has_failed(call: Entry) -> bool:
    """Whether a command ran, and failed."""
    result = call.result
    if result is None or result.refused:
        return False
    return result.failed or (runs_tests(call) and bool(_FAILURES.search(result.text[-_LAST_WORDS:])))
