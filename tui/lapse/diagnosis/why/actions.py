"""Ranks the calls and replies that a complaint or a question may be about."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import log

from msgspec import Struct

from lapse.diagnosis.calls import command_of, runs_tests
from lapse.rules.language.terms import COMMON, terms
from lapse.rules.suggest.shell import command_terms
from lapse.transcript.actions import Command, Edit
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript

MOST_ACTIONS = 8
_LONGEST_READ = 1500
_LONGEST_SEARCHED = 6000
_MOST_COMPARED = 500
_MOST_LOOKED_BACK = 200
_EXCHANGES_LOOKED_BACK = 3
_LOOKS_ONLY = re.compile(
    r"(?:cd \S+ *(?:&&|;) *)?(?:cat|ls|grep|rg|find|head|tail|sed -n|wc|pwd|git (?:status|log|diff|show))\b"
)
_WRAPS_UP = re.compile(r"\b(?:git(?: -C \S+)?|gh) (commit|push|pr(?= create))\b")
_FOR_WRAPPING_UP = 0.5
_CLEARLY_NAMED = 0.75
"""About the likeness of an action whose command has one rare word of the complaint."""
_LONGEST_HEADLINE = 250
_LONGEST_ARGUMENT = 60
_EXTENSION = re.compile(r"(?<=\w)\.[a-z]{1,3}\b")
_QUOTED = re.compile(r'"[^"]*"')
_OPENING_FOLDERS = re.compile(r"(?<![\w.-])/(?:[\w.@-]+/)+(?=[\w.@-]+/[\w.@-]+(?![\w./@-]))")
_FOR_BEING_LAST, _FOR_BEING_STOPPED = 0.8, 3.0
_OMISSION = re.compile(r"(?i)\byou (?:\w+ )?(?:missed|forgot|skipped|did ?n.?t|have ?n.?t|never)\b")
_FOR_ENDING_THE_WORK = 1.5
"""What the agent left undone has no call, so the incident is whatever it did last."""
_BEFORE_THE_LAST_PROMPT = 0.35
"""People nearly always object to what was done since they last spoke."""
_FOR_A_REPEAT = 0.75
_IN_THE_CONTENT = 0.5
"""What a word counts for in an edit's text or a reply, against one in a command or a path."""


class RankedAction(Struct, frozen=True):
    """A call or a reply, in its thread."""

    entry: Entry
    thread: Thread
    score: float = 0.0

    @property
    def turn(self) -> int:
        return self.entry.turn


def actions_before(transcript: Transcript, thread: Thread, complaint: Entry, turn: int) -> list[RankedAction]:
    """Returns what a complaint, first received at this turn, is likeliest to be about."""
    actions: list[RankedAction] = []
    ages: list[int] = []
    prompts_passed = 0
    for number in range(turn - 1, 0, -1):
        found = [a for a in _actions_at(transcript, thread, number) if not _follows(a.entry, complaint)]
        actions += reversed(found)
        ages += [prompts_passed] * len(found)
        prompts_passed += any(entry.opens_exchange for entry in thread.new_at(number))
        if len(actions) >= _MOST_LOOKED_BACK or prompts_passed >= _EXCHANGES_LOOKED_BACK:
            break
    scored, is_omission = [], bool(_OMISSION.search(complaint.words[:_LONGEST_READ]))
    wanted = command_terms(complaint.words[:_LONGEST_READ])
    likenesses = _likenesses([_read(action.entry) for action in actions], complaint.words)
    names_an_action = max(likenesses, default=0) >= _CLEARLY_NAMED
    for distance, (action, likeness) in enumerate(zip(actions, likenesses, strict=True)):
        result = action.entry.result
        score = (likeness + 0.2) / (1 + distance / 100) + _FOR_BEING_LAST / (1 + distance / 2)
        score *= _consequence(action.entry, is_last=not distance)
        if _only_wraps_up(action.entry, wanted):
            score *= _FOR_WRAPPING_UP
        if is_omission and not distance:
            score += _FOR_ENDING_THE_WORK
        if ages[distance]:
            score *= _BEFORE_THE_LAST_PROMPT
        # People also interrupt whatever is running, to object to what they name.
        is_elsewhere = names_an_action and not likeness
        if result is complaint or (result and result.refused and distance < 2 and not is_elsewhere):
            score += _FOR_BEING_STOPPED
        scored.append(RankedAction(action.entry, action.thread, score))
    return _best(scored)


def actions_about(threads: Sequence[Thread], question: str) -> list[RankedAction]:
    """Returns the actions that share most of a question's rare words. There may be none."""
    actions = [
        RankedAction(entry, thread)
        for thread in threads
        for turn in reversed(thread.turns)
        for entry in turn.entries
        if _is_action(entry)
    ]
    wanted = question_terms(question)
    # A substring search is far cheaper than reading terms, and rules out nearly all of a long session.
    starts = {term[:4] for term in wanted} | {"rm ", "mv "}
    hits = {
        action: sum(map(action.entry.text[:_LONGEST_SEARCHED].lower().__contains__, starts))
        for action in actions
    }
    close = sorted(filter(hits.__getitem__, actions), key=lambda action: -hits[action])
    read = [_read(action.entry) for action in close[:_MOST_COMPARED]]
    scored = []
    for action, (target, content), likeness in zip(close, read, _likenesses(read, question), strict=False):
        # One shared word among several is a coincidence, and in a long text so is one of two.
        if likeness and (
            2 * len(wanted & target) >= len(wanted) or 2 * len(wanted & (target | content)) > len(wanted)
        ):
            scored.append(
                RankedAction(
                    action.entry, action.thread, likeness * _consequence(action.entry, is_last=False)
                )
            )
    return _best(scored)


def question_terms(question: str) -> frozenset[str]:
    """Returns its telling terms. A file's extension is none, since many files share it."""
    found = command_terms(_EXTENSION.sub("", question))
    return found - COMMON or found


def is_about(action: RankedAction, wanted: frozenset[str]) -> bool:
    return any(wanted & part for part in _read(action.entry))


def action_of_turn(thread: Thread, turn: int) -> RankedAction | None:
    """Returns the action that stands for a whole turn: its first call, or else its reply."""
    actions = [entry for entry in thread.turn(turn).entries if _is_action(entry)]
    calls = [entry for entry in actions if entry.kind is Kind.CALL]
    return RankedAction((calls or actions)[0], thread) if actions else None


def target_of(entry: Entry) -> str:
    """Returns what a call acts on: its commands and paths, or else its tool and arguments."""
    if entry.kind is not Kind.CALL:
        return ""
    parts = [effect.text if isinstance(effect, Command) else effect.path for effect in entry.actions]
    return "\n".join(parts) or f"{entry.name.replace('_', ' ')} {entry.text}"


def headline_of(entry: Entry) -> str:
    """Returns the start of a call's target, without the folders and the long texts that it is given."""
    bare = _QUOTED.sub(_if_short, target_of(entry)[:_LONGEST_READ].partition("<<")[0])
    return _OPENING_FOLDERS.sub("", bare)[:_LONGEST_HEADLINE]


def content_of(entry: Entry) -> str:
    """Returns what a reply says, or the lines that a call adds."""
    if entry.kind is not Kind.CALL:
        return entry.text
    edits = [action for action in entry.actions if isinstance(action, Edit)]
    return "\n".join(line for edit in edits for line in edit.added_lines())


def _actions_at(transcript: Transcript, thread: Thread, number: int) -> Iterator[RankedAction]:
    entries = thread.turns[number - 1].entries
    yield from (RankedAction(entry, thread) for entry in entries if _is_action(entry))
    calls = {entry.call_id for entry in entries if entry.kind is Kind.CALL}
    for subagent in transcript.threads:
        if subagent.parent == thread.id and subagent.spawned_by in calls:
            for turn in subagent.turns:
                yield from (
                    RankedAction(entry, subagent) for entry in turn.entries if entry.kind is Kind.CALL
                )


def _follows(action: Entry, complaint: Entry) -> bool:
    """Whether it came after a message that was typed while the agent worked, and reached the model later."""
    return complaint.mid_turn and action.file == complaint.file and action.line > complaint.line


def _only_wraps_up(entry: Entry, wanted: frozenset[str]) -> bool:
    """Whether it commits or tests the work, and the user speaks of neither. Its words are the work's own."""
    deeds = _WRAPS_UP.findall(command_of(entry)[:_LONGEST_READ])
    if runs_tests(entry):
        deeds.append("test")
    return bool(deeds) and bool(wanted - COMMON) and wanted.isdisjoint(terms(" ".join(deeds)))


def _is_action(entry: Entry) -> bool:
    return entry.kind is Kind.CALL or (entry.kind is Kind.REPLY and entry.size > 0)


def _likenesses(read: Sequence[tuple[frozenset[str], frozenset[str]]], text: str) -> list[float]:
    """Returns how many of the text's words each action has. A word that many of them have counts little."""
    wanted = command_terms(text[:_LONGEST_READ])
    shared = [(wanted & target, wanted & content) for target, content in read]
    uses = Counter(term for in_target, in_content in shared for term in in_target | in_content)
    rarity = {term: log(1 + len(read) / count) / log(1 + len(read)) for term, count in uses.items()}
    for term in rarity.keys() & COMMON:
        rarity[term] *= 0.3
    likenesses = []
    for in_target, in_content in shared:
        # A long text shares words by chance, so each further one adds less.
        by_content = sum(rarity[term] for term in in_content - in_target) ** 0.7
        likenesses.append(sum(rarity[term] for term in in_target) + _IN_THE_CONTENT * by_content)
    return likenesses


def _read(entry: Entry) -> tuple[frozenset[str], frozenset[str]]:
    """Returns the terms of its target, and those of its content."""
    content = f"{content_of(entry)[:_LONGEST_READ]} {target_of(entry)[:_LONGEST_READ]}"
    return command_terms(headline_of(entry)), command_terms(content)


def _if_short(quoted: re.Match[str]) -> str:
    return quoted[0] if len(quoted[0]) <= _LONGEST_ARGUMENT else " "


def _consequence(entry: Entry, *, is_last: bool) -> float:
    """Returns how likely such an action is to be objected to at all. Looking at things seldom is."""
    if entry.kind is Kind.REPLY:
        return 0.7 if is_last else 0.4
    for action in entry.actions:
        if isinstance(action, Edit) or (isinstance(action, Command) and not _LOOKS_ONLY.match(action.text)):
            return 1.0
    return 0.35 if entry.actions else 0.6


def _best(actions: list[RankedAction]) -> list[RankedAction]:
    """Returns the best few. An action that repeats a better one ranks lower, to leave room for others."""
    ranked = []
    seen: Counter[str] = Counter()
    for action in sorted(actions, key=lambda action: -action.score)[: 5 * MOST_ACTIONS]:
        shape = " ".join(target_of(action.entry).split()[:2])
        ranked.append(RankedAction(action.entry, action.thread, action.score * _FOR_A_REPEAT ** seen[shape]))
        seen[shape] += 1
    return sorted(ranked, key=lambda action: -action.score)[:MOST_ACTIONS]
