"""Finds leads: the earlier text in the context that first brought up an action's distinctive words."""

import re
from collections.abc import Sequence
from math import log

from msgspec import Struct

from lapse.diagnosis.calls import command_of
from lapse.diagnosis.why.actions import RankedAction, content_of, headline_of, target_of
from lapse.rules.language.sentences import split
from lapse.rules.language.terms import COMMON, term, terms
from lapse.rules.suggest.shell import PROGRAMS, steps_in
from lapse.transcript.entry import FROM_MODEL, Entry, Kind

_MOST_LEADS = 5
_MOST_WORDS = 16
_LONGEST_READ = 4000
_FURTHEST_BEHIND = 0.45
_LONGEST_SEARCHED = 200_000
_MOST_LINES = 40
_WORD = re.compile(r"[^\W\d_][\w.-]*\w")
_FOLDERS = re.compile(r"(?<![\w.-])[\w.~:-]*(?:[/\\][\w.@-]+)*[/\\](?=[\w.@-])")
_SHELL_WORDS = frozenset({"cd", "echo", "cat", "head", "tail", "grep", "null", "dev", "eof", "true", "sudo"})
_COMMONEST = 0.3
"""A word in more than this share of the context's entries is not distinctive."""
_WEIGHT_BY_KIND = {Kind.RESULT: 0.7, Kind.REPLY: 0.5, Kind.REASONING: 0.5, Kind.CALL: 0.4}
"""Text that instructs is likelier to have prompted an action than output, or the agent's own words."""
_NAMED = 2.5
_SEEN_BEFORE = 0.6


class Lead(Struct, frozen=True):
    entry: Entry
    text: str
    """The sentence that holds the words, as it stands in the entry."""
    words: tuple[str, ...]
    is_first: bool
    """Whether one of the words first entered the context here."""
    score: float


def leads_for(action: RankedAction, subject: str = "") -> list[Lead]:
    """Returns the likeliest first. `subject` is the complaint or question, whose words count most."""
    context = [entry for entry in action.thread.turn(action.turn).context if not entry.defines_tools]
    texts = {entry: _readable(entry).lower() for entry in context if not entry.opaque}
    weights, first = {}, {}
    for word in _distinctive_words(action.entry, subject):
        pattern = _whole(word)
        holders = [entry for entry, text in texts.items() if word in text and pattern.search(text)]
        named = _NAMED if terms(word) & terms(subject) else 1
        if holders and len(holders) <= max(3, _COMMONEST * len(texts)):
            weights[word], first[word] = named * log(1 + len(texts) / len(holders)), holders[0]
    leads: list[Lead] = []
    for entry, text in texts.items():
        found = [word for word in weights if word in text]
        is_first = any(first[word] is entry for word in found)
        # The agent's echo of a word, or more output that has it, adds nothing to where it came from.
        if is_first or (len(found) > 1 and entry.kind not in {*FROM_MODEL, Kind.RESULT}):
            own = {word: weights[word] * (1 if first[word] is entry else _SEEN_BEFORE) for word in found}
            leads += _best_sentence(entry, own, is_first)
    if subject:
        programs = _unfamiliar_programs(action.entry)
        leads = [lead for lead in leads if _is_telling(lead, subject, programs)]
    leads.sort(key=lambda lead: -lead.score)
    return [lead for lead in leads[:_MOST_LEADS] if lead.score >= _FURTHEST_BEHIND * leads[0].score]


def _is_telling(lead: Lead, subject: str, programs: set[str]) -> bool:
    """A word or two in common is mostly chance, unless the user asked about one, or it is what was run."""
    if len(lead.words) > 2:
        return True
    if len(lead.words) == 1 and lead.entry.kind in FROM_MODEL:
        return False
    if not programs.isdisjoint(lead.words):
        return True
    is_named = bool(terms(" ".join(lead.words)) & terms(subject))
    return is_named and (len(lead.words) == 2 or lead.entry.kind is not Kind.RESULT)


def _unfamiliar_programs(entry: Entry) -> set[str]:
    """Returns the programs that it runs, but for those which any agent knows unprompted."""
    return {step[0].rpartition("/")[2].lower() for step in steps_in(command_of(entry))} - PROGRAMS


def _distinctive_words(entry: Entry, subject: str) -> list[str]:
    """Returns the words of a command or a file's name, and those of the content that the subject names."""
    wanted = terms(subject) - COMMON
    in_target = _WORD.findall(_FOLDERS.sub("", headline_of(entry)).lower())
    in_content = _WORD.findall(content_of(entry)[:_LONGEST_READ].lower())
    named = [word for word in in_content if terms(word) & wanted]
    if not (in_target or named or subject):
        named = sorted(in_content, key=len, reverse=True)  # A long word is the likeliest to be rare.
    telling = (word for word in in_target + named if term(word) not in COMMON and word not in _SHELL_WORDS)
    return list(dict.fromkeys(telling))[:_MOST_WORDS]


def _best_sentence(entry: Entry, weights: dict[str, float], is_first: bool) -> Sequence[Lead]:
    lines = [line for line in _readable(entry).split("\n") if any(map(line.lower().__contains__, weights))]
    lines.sort(key=lambda line: -sum(weight for word, weight in weights.items() if word in line.lower()))
    leads = []
    for sentence in (sentence for line in lines[:_MOST_LINES] for sentence in split(line)):
        found = tuple(word for word in weights if _whole(word).search(sentence.lower()))
        if found and (is_first or len(found) > 1):
            score = sum(weights[word] for word in found) * _WEIGHT_BY_KIND.get(entry.kind, 1.0)
            leads.append(Lead(entry, sentence, found, is_first, score))
    return sorted(leads, key=lambda lead: -lead.score)[:1]


def _readable(entry: Entry) -> str:
    text = f"{target_of(entry)}\n{content_of(entry)}" if entry.kind is Kind.CALL else entry.text
    return text[:_LONGEST_SEARCHED]


def _whole(word: str) -> re.Pattern[str]:
    escaped = re.escape(word)
    # With the word first, the search skips ahead to it.
    return re.compile(rf"{escaped}(?<![a-z0-9]{escaped})(?![a-z0-9])")
