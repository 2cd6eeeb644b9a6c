"""Gathers the sentences that the user typed and those of steering files: where a rule can be stated."""

import re
from collections.abc import Iterator

from msgspec import Struct

from lapse.rules.language.cues import Cue, cues
from lapse.rules.language.pastes import TypedLine, masked, own_lines
from lapse.rules.language.sentences import spans, split
from lapse.rules.language.terms import terms, weight
from lapse.rules.rule import CHAT
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread
from lapse.transcript.quoted_files import instructions_in

_SHORT_ANSWER = 3.5
"""Below this weight of terms, an answer means little without its question."""
_LONGEST_QUESTION = 300
_END_OF_REPLY = 3000
_LONGEST_BAN = 6
_NUMBERED = re.compile(r"^\W{0,6}(\d{1,2})[.)]", re.MULTILINE)


class TypedSentence(Struct, frozen=True):
    """One sentence, in its place."""

    text: str
    """An item under "Never:" has that lead-in before it, since alone it would say the opposite."""
    line: TypedLine
    question: str = ""
    """What the agent had asked, if this is a short answer."""


class TypedMessage(Struct, eq=False):
    """What the user wrote at one time, or one steering file."""

    sentences: list[TypedSentence]
    text: str
    entry: Entry
    turn: int
    source: str = CHAT
    reply: Entry | None = None
    """What the agent said next, if it spoke before it acted."""


def messages_in(thread: Thread) -> list[TypedMessage]:
    """Returns them in order. A long text that is sent again is read once."""
    messages: list[TypedMessage] = []
    read: set[int] = set()
    reply: Entry | None = None
    unanswered: TypedMessage | None = None
    for turn, entry in thread.entries():
        if entry.kind is Kind.CALL:
            unanswered = None
        elif entry.kind is Kind.REPLY:
            reply = entry
            if unanswered:
                unanswered.reply, unanswered = entry, None
        elif entry.kind is Kind.STEERING and entry.digest not in read:
            read.add(entry.digest)
            for name, text in instructions_in(entry):
                messages.append(TypedMessage(typed_in(text), text, entry, turn, name))
        elif entry.is_human and entry.digest not in read:
            found = _with_questions(typed_in(entry.words), entry, reply)
            # The same short answer to another question says something else.
            if not any(sentence.question for sentence in found):
                read.add(entry.digest)
            unanswered, reply = TypedMessage(found, entry.words, entry, turn), None
            messages.append(unanswered)
    return messages


def typed_in(text: str) -> list[TypedSentence]:
    found = []
    for line in own_lines(text):
        ban = _ban_in(line.lead_in) if line.bullet else ""
        for start, end in spans(masked(line.text)):
            sentence = line.text[start:end].strip()
            if sentence:
                found.append(TypedSentence(f"{ban} {sentence}" if ban and not start else sentence, line))
    return found


def _ban_in(lead_in: str) -> str:
    """Returns the words that turn a list into things to avoid, as "Don't do any of these:" does."""
    *_, last = "", *split(lead_in.strip("#* "))
    is_ban = Cue.NEGATION in cues(last) and len(last.split()) <= _LONGEST_BAN
    return f"{last.rstrip(':*')}:" if is_ban else ""


def _with_questions(found: list[TypedSentence], entry: Entry, reply: Entry | None) -> list[TypedSentence]:
    answers = []
    for position, sentence in enumerate(found):
        question = ""
        opens_line = sentence.line.text.startswith(sentence.text)
        if opens_line and not sentence.text.endswith("?") and weight(terms(sentence.text)) < _SHORT_ANSWER:
            question = _last_question(_text_before(sentence, position, entry, reply))
        answers.append(TypedSentence(sentence.text, sentence.line, question))
    return answers


def _text_before(answer: TypedSentence, position: int, entry: Entry, reply: Entry | None) -> str:
    """Returns the text that ends with what was asked."""
    if entry.kind is Kind.RESULT:
        # A tool that asks the user gives back each question before its answer.
        before, found, _ = entry.text.rpartition(answer.line.text)
        if found:
            return before.removesuffix('"="').rpartition('"')[2]
        return ""
    if reply is None or entry.mid_turn:
        return ""
    text = reply.text[-_END_OF_REPLY:]
    number = answer.line.bullet.rstrip(".)")
    if not number.isdigit():
        return "" if position else text.rstrip().rpartition("\n\n")[2]
    parts = _NUMBERED.split(text)
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(number, "")


def _last_question(text: str) -> str:
    asked = [question.strip("*_ ") for question in _sentences(text)]
    questions = [question for question in asked if question.endswith(("?", "？"))]
    return questions[-1][-_LONGEST_QUESTION:] if questions else ""


def _sentences(text: str) -> Iterator[str]:
    for line in text.splitlines():
        yield from split(line)
