"""Gathers the rules that the user stated in a thread, and the request that opened it."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from lapse.rules.rule import CHAT, Rule
from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.suggest.goal import goal_in
from lapse.rules.suggest.prose import typed_ends
from lapse.rules.suggest.statements import rules_in
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.steering import instructions_in
from lapse.transcript.model import Thread, Transcript

GOAL = "goal"


class Suggestion(Struct, frozen=True):
    rule: Rule
    entry: Entry
    """Where it was first stated."""
    turn: int
    is_goal: bool = False


def suggest(transcript: Transcript, thread: Thread | str | None = None) -> list[Suggestion]:
    """The goal, if there is one, and then the rules in the order in which they were first stated."""
    chosen = thread if isinstance(thread, Thread) else transcript.thread(thread)
    goal: Suggestion | None = None
    rules: dict[tuple[str, ...], Suggestion] = {}
    taken = {GOAL}
    for turn, entry, source, text in _passages(chosen):
        stated = rules_in(text, all_standing=source != CHAT)
        if not goal and entry.opens_exchange and (request := goal_in(text, stated)):
            goal = Suggestion(Rule(GOAL, request), entry, turn, is_goal=True)
        for words in stated:
            if (key := _wording(words)) not in rules:
                rule = replace(rule_from_text(words, taken), source=source)
                rules[key] = Suggestion(rule, entry, turn)
                taken.add(rule.id)
    return [goal, *rules.values()] if goal else list(rules.values())


def _passages(thread: Thread) -> Iterator[tuple[int, Entry, str, str]]:
    """What the user wrote, with its turn, entry and source. A text that is sent again is read once."""
    read: set[int] = set()
    for turn, entry in thread.entries():
        if not (entry.is_human or entry.kind is Kind.STEERING) or entry.digest in read:
            continue
        read.add(entry.digest)
        if entry.is_human:
            yield from ((turn, entry, CHAT, part) for part in typed_ends(entry.words))
        else:
            yield from ((turn, entry, name, text) for name, text in instructions_in(entry))


def _wording(text: str) -> tuple[str, ...]:
    """Equal for statements that differ only in case, punctuation or emphasis."""
    plain = re.sub(r"\b(?:do not|don['’]?t|never)(?: ever)?\b", "not", text.lower())
    return tuple(
        word for word in re.findall(r"\w+", plain) if word not in ("the", "please", "again", "always")
    )
