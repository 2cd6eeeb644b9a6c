"""Finds the clauses of a message that state a rule."""

import re

from lapse.rules.suggest.prose import sentences_in

_DIRECTIVE = re.compile(r"(?:never|always|don'?t|do not)\b", re.IGNORECASE)


def rules_in(text: str) -> list[str]:
    return [sentence for sentence in sentences_in(text) if _DIRECTIVE.match(sentence)]
