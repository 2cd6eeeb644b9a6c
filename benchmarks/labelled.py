"""Reads labelled material: a folder of real sessions that the user names, and the project's own cases."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, convert

from lapse.errors import LapseError
from lapse.rules.typed import TypedMessage, messages_in, typed_in
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.loading import load
from lapse.transcript.model import Transcript

CASES = Path(__file__).parent / "cases"
_LONGEST_SUGGESTION = 300


class Fate(Struct, frozen=True):
    """What the summary at this line, taken alone, makes of a rule."""

    line: int
    state: str


class Label(Struct, frozen=True):
    line: int
    quote: str
    rule: str
    kind: str
    after: tuple[Fate, ...] = ()

    def is_stated_by(self, line: int, text: str) -> bool:
        """Whether a sentence is at the rule's line, and opens with half of the words that state it."""
        wanted = _words(self.quote)
        return line == self.line and 2 * len(wanted & _words(text[:_LONGEST_SUGGESTION])) >= len(wanted)


class Session(Struct, frozen=True):
    owner: str
    """Of its repository. One owner's repositories share their people, so they are left out together."""
    transcript: Transcript
    messages: list[TypedMessage]
    labels: list[Label]
    unclear: frozenset[int]
    """Lines on which people would differ. They count neither way."""


def sessions_in(folder: Path) -> list[Session]:
    """Returns those whose rules are labelled. cases/README.md describes the folder."""
    sessions = []
    for line in (folder / "labels.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        if "rules" not in row:
            continue
        try:
            transcript = load(folder / "sessions" / row["session"])
        except LapseError as error:
            raise SystemExit(str(error)) from None
        owner = row["origin"]["repo"].partition("/")[0]
        labels, unclear = convert(row["rules"], list[Label]), frozenset(row.get("unclear_rules", ()))
        sessions.append(Session(owner, transcript, messages_in(transcript.main), labels, unclear))
    return sessions


def written_messages(folder: str) -> Iterator[tuple[TypedMessage, list[str]]]:
    """Yields each model-written message of `tuning` or `held-out`, with the rules that it states."""
    for path in sorted((CASES / folder).glob("suggestions*.jsonl")):
        for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            text = case["message"]
            yield TypedMessage(typed_in(text), text, Entry(Kind.PROMPT, text), 1), case["rules"]


def conveys(suggestion: str, rule: str) -> bool:
    """Whether it holds the whole of a model-written rule, or is a piece of at least half its length."""
    suggestion, rule = suggestion.casefold().strip(" .,!"), rule.casefold().strip(" .,!")
    return rule in suggestion or (suggestion in rule and 2 * len(suggestion) >= len(rule))


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / (whole or 1):.0%})"


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+|[^\W\x00-\x7f]", text.casefold()))
