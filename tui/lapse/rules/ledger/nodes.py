"""What a ledger says before it is checked: texts, lists and mappings that know their line."""

from collections.abc import Collection

from msgspec import Struct

from lapse.errors import LapseError


class LedgerNode(Struct, frozen=True):
    """A value and its line. Every scalar is text, so `no` and `1.10` stay as they were written."""

    value: "str | list[LedgerNode] | dict[str, LedgerNode]"
    line: int
    key_line: int = 0
    """For a value in a mapping, the line of its key."""

    def error(self, cause: str) -> LapseError:
        """Returns an error at this line. The loader adds the file."""
        return LapseError(cause, line=self.line)

    def text(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self.error(f"{what} must be text; put it in single quotes if it holds : or [ or {{")
        return self.value

    def items(self) -> "list[LedgerNode]":
        """Returns the items of a list. A value on its own stands for a list of one."""
        if isinstance(self.value, list):
            return self.value
        if not self.value:
            return []
        return [self]

    def fields(self, what: str, keys: Collection[str]) -> "dict[str, LedgerNode]":
        """Returns the pairs of a mapping, and refuses any key that is not among `keys`."""
        if self.value == "":
            return {}
        if not isinstance(self.value, dict):
            raise self.error(f"{what} must be `key: value` pairs; its keys are {', '.join(keys)}")
        for key, node in self.value.items():
            if key not in keys:
                meant = closest(key, keys)
                hint = f"did you mean '{meant}'?" if meant else f"use {', '.join(keys)}"
                raise LapseError(f"unknown key '{key}' in {what}; {hint}", line=node.key_line or node.line)
        return self.value


def add_field(fields: dict[str, LedgerNode], key: str, node: LedgerNode, line: int) -> None:
    if key in fields:
        cause = f"'{key}' is repeated (first on line {fields[key].key_line}); keep one, or make it a list"
        raise LapseError(cause, line=line)
    fields[key] = LedgerNode(node.value, node.line, line)


def closest(word: str, choices: Collection[str], likeness: float = 0.6) -> str | None:
    """Returns the choice that a misspelt word most likely means."""
    from difflib import get_close_matches  # Only a mistake needs it.

    return next(iter(get_close_matches(word.lower(), choices, 1, likeness)), None)
