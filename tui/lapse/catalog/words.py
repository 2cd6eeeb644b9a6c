"""Finds whole words in text, in any case and in the singular or plural."""

import re
from collections.abc import Iterator

# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, and Korean joins particles to its words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

_LETTER = rf"[^\W_{UNSPACED}]"
_EDGE = re.compile(
    rf"""
      (?<!{_LETTER}) | (?!{_LETTER})
    | (?<=[a-z0-9])(?=[A-Z]) | (?<=[A-Z])(?=[A-Z][a-z])  # navBar, HTTPServer
    | (?<=\\[nrt]) | (?<=\\u[0-9a-fA-F]{{4}})            # Tools often print JSON, escapes and all.
    | (?<=[\[;\d]\dm) | (?<=\[m)                         # A terminal's colour code.
    """,
    re.VERBOSE,
)
_TERM = re.compile(r'"([^"]+)"|([^\s,、，。]+)')
_PUNCTUATION = "\"'`“”‘’()[]:;!?"
_HISSING = ("s", "x", "z", "ch", "sh")
_SHORTEST_SINGULAR = 3


class Word:
    """One term of a search. Each of its forms starts with `stem`, which is in lower case."""

    def __init__(self, typed: str) -> None:
        self._forms = sorted(_singular_and_plural(lowered(typed)), key=len, reverse=True)
        self.stem = self._forms[-1]
        while not all(form.startswith(self.stem) for form in self._forms):
            self.stem = self.stem[:-1]

    def spans(self, text: str, lower: str) -> Iterator[tuple[int, int]]:
        """Yields where it stands in a text. `lower` is `lowered(text)`, which all words can share."""
        start = lower.find(self.stem)
        while start >= 0:
            if _EDGE.match(text, start):
                for form in self._forms:
                    if lower.startswith(form, start) and _EDGE.match(text, start + len(form)):
                        yield start, start + len(form)
                        break
            start = lower.find(self.stem, start + 1)


def words_in(query: str) -> list[Word]:
    """Splits what the user typed. Words in double quotes stay together."""
    terms = {}
    for quoted, bare in _TERM.findall(query):
        term = quoted.strip() or bare.lstrip(_PUNCTUATION).rstrip(_PUNCTUATION + ".")
        if term:
            terms[lowered(term)] = term
    return [Word(term) for term in terms.values()]


def lowered(text: str) -> str:
    """Returns the text in lower case, with each character at its old index."""
    return text.replace("İ", "i").lower()  # The one letter that would become two.


def _singular_and_plural(word: str) -> set[str]:
    """Returns a word's forms by the rules of English. Those that are no words do no harm."""
    if len(word) < _SHORTEST_SINGULAR or not re.search("[a-z]{2}$", word):
        return {word}
    singulars = set()
    if word.endswith("s") and not word.endswith("ss"):
        singulars.add(word[:-1])
    if word.endswith("es") and word[:-2].endswith(_HISSING):
        singulars.add(word[:-2])
    if word.endswith("ies"):
        singulars.add(word[:-3] + "y")
    plural = word + "s"
    if word.endswith(_HISSING):
        plural = word + "es"
    elif re.search("[^aeiou]y$", word):
        plural = word[:-1] + "ies"
    return {word, plural} | {form for form in singulars if len(form) >= _SHORTEST_SINGULAR}
