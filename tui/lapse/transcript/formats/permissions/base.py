"""What is to be denied, and what an agent's module answers."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from lapse.transcript.formats.permissions.prefixes import command_prefixes

NO_SHELL_GUARD = "A script can still reach the files."


class Denial(Struct, frozen=True):
    agent: str
    file: str
    text: str
    """To be merged into the file. Empty, like the file, if the agent has no setting for any of it."""
    note: str
    """What the setting leaves open."""


class Forbidden(Struct, frozen=True):
    """`commands` are regular expressions, `tools` are wildcards, and the rest are gitignore globs."""

    tools: Sequence[str]
    commands: Sequence[str]
    paths: Sequence[str]
    reads: Sequence[str]


class Agent(Struct, frozen=True):
    name: str
    steering_file: str
    deny: Callable[[Forbidden], list[Denial]]


class Translation:
    """Gathers the limits of one agent's setting while it is put together."""

    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._notes: list[str] = []

    def note(self, text: str) -> None:
        self._notes.append(text)

    def leave_out(self, items: Sequence[str], why: str) -> None:
        if items:
            self.note(f"Left out, as {why}: {', '.join(items)}.")

    def prefixes(self, patterns: Sequence[str]) -> list[str]:
        by_pattern = {pattern: command_prefixes(pattern) for pattern in patterns}
        self.leave_out(
            [pattern for pattern in patterns if not by_pattern[pattern]], "no prefix says the same"
        )
        if found := [prefix for prefixes in by_pattern.values() for prefix in prefixes]:
            self.note("Only a command that starts with these words is denied.")
        return list(dict.fromkeys(found))

    def globs(self, globs: Sequence[str]) -> Sequence[str]:
        """None of them if one makes an exception, since the rest would deny too much."""
        if any(glob.startswith("!") for glob in globs):
            self.leave_out(globs, "a denial can have no exception")
            return ()
        return globs

    def denials(self, file: str, text: str) -> list[Denial]:
        return [Denial(self._agent, file if text else "", text, " ".join(dict.fromkeys(self._notes)))]
