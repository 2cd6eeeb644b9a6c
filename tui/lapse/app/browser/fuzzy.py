"""Matches what is typed against a row's text, forgiving left-out letters."""

import re
from functools import lru_cache

_LONGEST_WORD = 60


def find(word: str, text: str) -> list[int]:
    """Where the word's letters stand in the text: side by side, or else abbreviating it. Case is ignored."""
    whole, abbreviation = _patterns(word[:_LONGEST_WORD])
    if match := whole.search(text):
        return list(range(*match.span()))
    if match := abbreviation.search(text):
        return [match.start(group + 1) for group in range(len(match.groups()))]
    return []


@lru_cache(maxsize=64)
def _patterns(word: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Letters at any distance would match nearly every title.

    So an abbreviation starts a word, and each further letter is later in that word or starts the next one.
    The groups are atomic, so that no text can make the search backtrack.
    """
    first, *others = (f"({re.escape(letter)})" for letter in word)
    rest = "".join(rf"(?>[^\W_]*?(?:[\W_]+)??{letter})" for letter in others)
    return re.compile(re.escape(word), re.IGNORECASE), re.compile(rf"(?<![^\W_]){first}{rest}", re.IGNORECASE)
