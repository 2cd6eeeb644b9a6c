"""The phrases that the forms of a rule are built from, each as a regular expression."""

import re

from lapse.rules.suggest.lexicon import (
    BREADTH,
    FINITE_VERB,
    FUNCTION_WORD,
    PAST_VERB,
    PLURAL,
    SUBJECT,
    VERB,
    any_of,
)

POINTER = any_of("it that this them those these so there here")
PARTICULAR = any_of("the this that these those it a an my our your")
CONTENT_WORD = rf"(?!{SUBJECT}|{FUNCTION_WORD}|{BREADTH}|{FINITE_VERB}|{PAST_VERB})[^ ]++"
KIND = rf"(?:{CONTENT_WORD} ){{0,2}}{PLURAL}"
"""With no article, a plural names a kind of thing, and not the ones at hand."""
NOUN_PHRASE = rf"(?!{VERB}){CONTENT_WORD}(?: {CONTENT_WORD}){{0,2}}"


def either(*forms: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{form})" for form in forms))


def some_words(fewest: int, most: int) -> str:
    return rf"(?:[^ ]++ ){{{fewest},{most}}}"
