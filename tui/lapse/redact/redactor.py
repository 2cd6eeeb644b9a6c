"""Gives each private value a placeholder, and puts that wherever the value occurs."""

import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from functools import lru_cache
from typing import Any

from lapse.redact.assignments import assignments, secret_in_member
from lapse.redact.escapes import Unescaped
from lapse.redact.found import MARK, Category, Found, Private
from lapse.redact.known import KnownValues
from lapse.redact.people import accounts, addresses, authors
from lapse.redact.places import in_known_places
from lapse.redact.tokens import private_keys, tokens

# Where two find the same stretch, the first says what it is.
_FINDERS = (private_keys, tokens, in_known_places, assignments, addresses, accounts, authors)


class Redactor:
    """Replaces a value in every text from the time that it learns of it. Threads may share one.

    So let it learn all that is to be written before it redacts any of that.
    Placeholders are numbered, not hashed: a hash would let a reader confirm a guess.
    """

    def __init__(self, private: Iterable[Private] = ()) -> None:
        self._placeholders: dict[str, str] = {}
        self._known = KnownValues()
        self._issued: Counter[Category] = Counter()
        self._uses: Counter[Private] = Counter()
        self._lock = threading.Lock()
        self._remember(private)

    @property
    def learned(self) -> int:
        """How many values it knows."""
        return len(self._placeholders)

    def learn(self, value: Any) -> None:
        """Notes what is private in a text or a JSON value."""
        self._remember(private_in(value))

    def text(self, text: str) -> str:
        """Returns the text with a placeholder for each private value, known already or recognised in it."""
        unescaped = Unescaped(text)
        found = list(_recognised(unescaped.text))
        self._remember(each.private for each in found)
        with self._lock:
            found += self._known.find(unescaped.text)
            if unescaped.text != text:
                found = [Found(*unescaped.original_span(f.start, f.end), f.private) for f in found]
                # What looks like an escape may be a backslash before a value, or inside one.
                found += self._known.find(text)
            pieces, done = [], 0
            for start, end, private in _merged(found):
                self._uses[private] += 1
                pieces += [text[done:start], self._placeholders[private.value]]
                done = end
        return "".join([*pieces, text[done:]])

    def value(self, value: Any) -> Any:
        """A copy of a JSON value with every string redacted. A key such as `password` marks a secret."""
        self.learn(value)
        return self._redacted(value)

    def restored(self, text: str) -> str:
        """Returns a redacted text with each placeholder's value back in its place."""
        with self._lock:
            values = {placeholder: value for value, placeholder in self._placeholders.items()}
        # The longest first, since the first of a category's placeholders opens the tenth.
        present = sorted((each for each in values if each in text), key=len, reverse=True)
        if not present:
            return text
        return re.sub("|".join(map(re.escape, present)), lambda found: values[found[0]], text)

    def uncounted(self) -> "Redactor":
        """Returns a redactor with the same placeholders, whose replacements the preview does not count."""
        twin = copy(self)
        twin._uses = Counter()
        return twin

    def preview(self) -> list[str]:
        """A line for each value that was replaced, the most frequent first. None shows a value whole."""
        with self._lock:
            uses = self._uses.most_common()
        lines = []
        for private, times in uses:
            how_often = "once" if times == 1 else f"{times:,} times"
            placeholder = self._placeholders[private.value]
            lines.append(f"{private.category} {_glimpse(private)} → {placeholder}, {how_often}")
        return lines

    def _remember(self, values: Iterable[Private]) -> None:
        for private in values:
            with self._lock:
                if private.value not in self._placeholders:
                    self._issued[private.category] += 1
                    number = self._issued[private.category]
                    self._placeholders[private.value] = _placeholder(private.category, number)
                    self._known.add(private)

    def _redacted(self, value: Any, key: object = None) -> Any:
        if isinstance(value, list | tuple):
            return [self._redacted(item) for item in value]
        if isinstance(value, dict):
            return {self._redacted(name): self._redacted(item, name) for name, item in value.items()}
        if not isinstance(value, str):
            return value
        private = _named_by(key, value)
        if not private:
            return self.text(value)
        with self._lock:
            self._uses[private] += 1
        return self._placeholders[value]


def private_in(value: Any, key: object = None) -> Iterator[Private]:
    """Yields what is recognised as private in a text or a JSON value."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from private_in(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from private_in(name)
            yield from private_in(item, name)
    elif isinstance(value, str):
        private = _named_by(key, value)
        if private:
            yield private
        yield from (found.private for found in _recognised(Unescaped(value).text))


def _named_by(key: object, value: str) -> Private | None:
    if isinstance(key, str) and MARK not in value:
        return secret_in_member(key, value)
    return None


@lru_cache(maxsize=256)  # Keys and tools' names recur, and a call's actions repeat its arguments.
def _recognised(text: str) -> tuple[Found, ...]:
    found = (each for finder in _FINDERS for each in finder(text) if MARK not in each.private.value)
    return tuple(_merged(found))


def _merged(found: Iterable[Found]) -> Iterator[Found]:
    """Joins the stretches that overlap, under the value of the one that starts first and reaches furthest."""
    current = None
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if current and each.start < current.end:
            current = current._replace(end=max(current.end, each.end))
            continue
        if current:
            yield current
        current = each
    if current:
        yield current


def _placeholder(category: Category, number: int) -> str:
    """Returns the nth placeholder of a category. It needs no escaping in JSON, a URL, a shell or a glob."""
    if category is Category.ACCOUNT:
        return f"user{number}"
    if category is Category.EMAIL:
        return f"person{number}@redacted.invalid"
    return f"{MARK}_{category.upper().replace(' ', '_')}_{number}"


def _glimpse(private: Private) -> str:
    """Describes a value so that its owner knows it, without giving it away."""
    category, value = private
    shown = min(6, len(value) // 4)
    if category in (Category.PASSWORD, Category.KEY):
        shown = 0  # A token starts with its issuer's prefix, but these are secret from the first character.
    return f"{value[:shown]}… ({len(value):,} characters)"
