"""A private value, and its place in a text."""

import re
from enum import StrEnum
from typing import NamedTuple

MARK = "REDACTED"


class Category(StrEnum):
    KEY = "private key"
    TOKEN = "token"
    PASSWORD = "password"
    EMAIL = "email address"
    ACCOUNT = "account name"
    PERSON = "name"


class Private(NamedTuple):
    """A value that must not be shared."""

    category: Category
    value: str


class Found(NamedTuple):
    """The span of a text in which a private value stands."""

    start: int
    end: int
    private: Private
    """What stands there is this value, another spelling of it, or a part of it."""

    @classmethod
    def of(cls, category: Category, match: re.Match[str], group: str | int = 0) -> "Found":
        return cls(match.start(group), match.end(group), Private(category, match[group]))
