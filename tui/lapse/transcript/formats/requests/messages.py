"""The entries in one message of a request, and the source through which they load again."""

from lapse.transcript import fields
from lapse.transcript.dialect import any_agents_user_text
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.base import JsonSource
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.quoted_files import steering_heading
from lapse.transcript.wire import anthropic, completions, responses
from lapse.transcript.wire.generate_content import entries_in_parts


class Piece(Place, frozen=True, gc=False):
    """One message on a request's line."""

    index: int = 0


class PieceSource(JsonSource):
    """Its records are single messages, so loading one text builds no entries for the rest of the request."""

    def __init__(self, data: Input) -> None:
        super().__init__(data, entries_in)
        self._line: tuple[int, list[Record]] = (-1, [])

    def record(self, place: Place) -> Record | None:
        key, pieces = self._line
        if key != place.key:
            pieces = Request(fields.mapping(super().record(place))).pieces
            self._line = (place.key, pieces)
        return pieces[place.index] if isinstance(place, Piece) and place.index < len(pieces) else None

    def take_piece(self, request: Request, index: int, line: Place) -> list[Entry]:
        message, sent = request.pieces[index], len(request.pieces) - len(request.answer)
        if request.answered_at and index >= sent:
            line, index = request.answered_at, index - sent
        return self.take(message, Piece(self, line.line, line.key, line.length, index))


def entries_in(message: Record) -> list[Entry]:
    role = completions.role_of(message)
    if "parts" in message:
        return entries_in_parts(message["parts"], fields.text(message.get("role")), _user_text)
    if not role or message.get("type") not in (None, "message"):
        return responses.entries_in_item(message, any_agents_user_text)
    if role == "system":
        return _split_steering(fields.content_text(message.get("content")))
    if role == "user" and message.get("type") == "message":  # The parts of an item are one text.
        return [_user_text(fields.content_text(message.get("content")))]
    if role == "user":
        return anthropic.entries_in_content(message.get("content"), _user_text)
    return responses.entries_in_item(message) if role == "developer" else completions.entries_in(message)


def _user_text(text: str) -> Entry:
    entry = any_agents_user_text(text)
    if entry.kind is Kind.INJECTED and (paths := steering_heading().findall(text)):
        entry.kind, entry.name = Kind.STEERING, "\n".join(paths)
    return entry


def _split_steering(prompt: str) -> list[Entry]:
    """Agents put steering files last in a system prompt, and few mark where they end."""
    heading = steering_heading().search(prompt)
    own, quoted = (prompt[: heading.start()], prompt[heading.start() :]) if heading else (prompt, "")
    paths = "\n".join(steering_heading().findall(quoted))
    entries = [Entry(Kind.SYSTEM, own), Entry(Kind.STEERING, quoted, role="system", name=paths)]
    return [entry for entry in entries if entry.size]
