"""Puts rules and sentences into the plain form that the models were trained on."""

import re

from msgspec import Struct

from lapse.rules.language.cues import Cue, cues
from lapse.rules.language.sentences import Sentence, sentences

_NOT_PROSE = r"^(?:#|//|/\*|```|[│├└])|(?:\{|\);)$"
_ORDERS = (
    (r"do not|don['’]?t", "You must not"),
    (r"never", "You must never"),
    (r"always", "You must always"),
)


class Premise(Struct, frozen=True):
    """A sentence, or its part between semicolons: summaries string unrelated points together that way."""

    text: str
    sentence: Sentence

    @property
    def in_full(self) -> str:
        """A bullet under "Do not:" means the opposite of its own words, so it takes its heading along."""
        heading = self.sentence.heading
        if Cue.NEGATION in cues(heading):
            return f"{heading} {self.text}"
        return self.text


def clauses(passage: str) -> list[Premise]:
    """Each distinct clause of its prose. The models know no code, and read anything into a scrap of it."""
    prose = (s for s in sentences(passage) if not re.search(_NOT_PROSE, s.text))
    found = (Premise(part.strip(), sentence) for sentence in prose for part in sentence.text.split("; "))
    return [clause for clause in dict.fromkeys(found) if any(map(str.isalpha, clause.text))]


def plain(text: str) -> str:
    """Without markup, with a capital and a full stop."""
    bare = " ".join(re.sub(r"[`*]", "", text).split()).strip(" .!,;")
    return f"{bare[:1].upper()}{bare[1:]}."


def as_statement(text: str) -> str:
    """Entailment holds between statements, and an order is not one."""
    text = plain(text)
    for order, statement in _ORDERS:
        text = re.sub(rf"^(?:please )?(?:{order})\b", statement, text, flags=re.IGNORECASE)
    return text
