"""What a request is for. A logger's label decides; without one, the request's own shape does."""

import re
from enum import Enum, auto

from lapse.transcript import fields
from lapse.transcript.dialect import asks_for_summary
from lapse.transcript.entry import Kind
from lapse.transcript.formats.requests.messages import entries_in
from lapse.transcript.formats.requests.request import Request


class Purpose(Enum):
    TURN = auto()
    SUMMARISE = auto()
    SIDE = auto()


_LABELS = {
    "main": Purpose.TURN, "subagent": Purpose.TURN, "side": Purpose.SIDE, "aux": Purpose.SIDE,
    "title": Purpose.SIDE, "summary": Purpose.SUMMARISE,
}  # fmt: skip
_NOT_GENERATION = ("/count_tokens", ":countTokens", "/input_tokens", "/embeddings", "/moderations")
_SPEAKS_OF_SUMMARY = re.compile(r"summari[sz]|summary|state_snapshot", re.IGNORECASE)
_SPEAKS_OF_TITLE = re.compile(r"\btitle\b", re.IGNORECASE)
_OPENING = 1000


def declared_purpose(request: Request) -> Purpose | None:
    """What the label, the endpoint or a well-known instruction says, if anything."""
    if "compact" in request.label or request.path.endswith("/compact"):
        return Purpose.SUMMARISE
    if request.path.endswith(_NOT_GENERATION):
        return Purpose.SIDE
    if request.label in _LABELS:
        return _LABELS[request.label]
    triggers = any(message.get("type") == "compaction_trigger" for message in request.messages[-1:])
    # A human may ask for a summary too, so in the course of a conversation only an agent's own words count.
    asks = asks_for_summary(_last_words(request)[:_OPENING])
    return Purpose.SUMMARISE if triggers or asks else None


def errand(request: Request) -> Purpose | None:
    """The chore that the words of a request outside any conversation ask for."""
    system = " ".join(fields.content_text(message["content"])[:_OPENING] for message in request.system)
    words = _last_words(request)
    instructions = f"{system} {words[:_OPENING]} {words[-_OPENING:]}"
    if _SPEAKS_OF_TITLE.search(system or instructions):
        return Purpose.SIDE
    return Purpose.SUMMARISE if _SPEAKS_OF_SUMMARY.search(instructions) else None


def _last_words(request: Request) -> str:
    last = next((m for m in reversed(request.messages) if m.get("role") != "system"), {})
    return next((entry.text for entry in reversed(entries_in(last)) if entry.kind is Kind.PROMPT), "")
