"""Applies the records of a session, from a journal or from a document, to its history."""

from collections.abc import Callable
from contextlib import suppress
from itertools import dropwhile, takewhile

from lapse.agents.gemini import messages
from lapse.agents.gemini.history import History, Messages, Originals, UnloggedCompactions
from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.base import Reader
from lapse.transcript.jsonl import Record
from lapse.transcript.model import AuditCode, CompactionKind, Turn
from lapse.transcript.usage import Usage

_NOTICES = ("info", "error", "warning")


class GeminiSession:
    def __init__(self, reader: Reader, take: Callable[[Record, Place], list[Entry]]) -> None:
        self._reader, self._take = reader, take
        self._transcript, self._thread = reader.transcript, reader.thread
        self._history = History(reader.thread)
        self._unlogged: UnloggedCompactions | None = UnloggedCompactions(self._history)
        self._turns: dict[str, Turn] = {}
        self._newest = ""
        self._noted: list[Entry] = []
        """Results that so far stand only beside their calls. Newer versions repeat them as a message."""
        self._snapshot = ""
        """The id of a summary that has not yet had the messages before it removed."""

    def read(self, record: Record, place: Place) -> None:
        if "$set" in record:
            self.set(fields.mapping(record["$set"]), place)
        elif "$patch" in record:
            self._patch(fields.mapping(record["$patch"]), place)
        elif "$rewindTo" in record:
            self._rewind(fields.text(record["$rewindTo"]), place)
        elif "sessionId" in record:
            self.set(record, place)
        elif record.get("type") in ("user", "gemini"):
            self._read_message(record, self._take(record, place), place)
        elif record.get("type") in _NOTICES:
            self._read_notice(record, place)
        elif "content" in record:
            self._reader.report(
                AuditCode.BAD_RECORD, place.line, "this message has no known type, so it was skipped"
            )
        else:
            self._transcript.unknown_records += 1

    def set(self, values: Record, place: Place) -> None:
        if "sessionId" in values:
            self._transcript.session_id = fields.text(values["sessionId"])
            self._transcript.project = self._transcript.project or self._project_root()
        if "summary" in values:
            self._thread.title = fields.text(values["summary"])
        if isinstance(values.get("messages"), list):
            self._set_messages(fields.mappings(values["messages"]), place)

    def send_noted_results(self) -> None:
        if self._noted:
            self._history.extend(self._newest, self._noted)
            self._noted = []

    def _read_message(self, message: Record, entries: list[Entry], place: Place) -> None:
        message_id = fields.text(message.get("id")) or f"{place.key} {len(self._history.messages)}"
        if message.get("content") is None and not entries:
            self._reader.report(AuditCode.BAD_RECORD, place.line, "this message has no content")
        if message_id in self._history.messages:
            self._read_again(message_id, message, entries, place)
            return
        if message["type"] == "user":
            self._read_input(message_id, entries)
        else:
            self.send_noted_results()
            if messages.is_answer(message) and message_id not in self._turns:
                self._turns[message_id] = self._mark_turn(message, place)
                self._add_answer(message_id, entries)
            else:
                self._history.extend(message_id, [e for e in entries if e.kind is not Kind.RESULT])
        self._newest = message_id

    def _read_input(self, message_id: str, entries: list[Entry]) -> None:
        if self._noted:
            entries = [self._as_noted(entry) if entry.kind is Kind.RESULT else entry for entry in entries]
            self.send_noted_results()
        if entries and entries[0].name == messages.SESSION_CONTEXT:
            self._unlogged = None  # A version that logs this also logs its compactions.
            self._transcript.project = messages.project_in(entries[0].text) or self._transcript.project
        elif entries and entries[0].kind is Kind.SUMMARY:
            self._snapshot = message_id
        self._history.extend(message_id, entries)

    def _as_noted(self, result: Entry) -> Entry:
        """The message is what was sent, but only the note beside the call says how the call ended."""
        noted = next((entry for entry in self._noted if entry.call_id == result.call_id), None)
        if noted is None:
            return result
        self._noted.remove(noted)
        result.failed, result.refused = result.failed or noted.failed, result.refused or noted.refused
        self._unlink(noted)
        return result

    def _unlink(self, result: Entry) -> None:
        if (call := self._thread.calls.get(result.call_id)) and call.result is result:
            call.result = None
            if result.turn:
                self._thread.turns[result.turn - 1].entries.remove(result)

    def _mark_turn(self, message: Record, place: Place) -> Turn:
        tokens = _input_tokens(message)
        if self._snapshot and self._snapshot != self._newest:
            self._cut_before_snapshot(place)
        elif self._unlogged:
            self._unlogged.check(tokens, place)
        self._snapshot = ""
        time, model = fields.time(message.get("timestamp")), fields.text(message.get("model"))
        turn = self._thread.mark_turn(place, time, model, tokens)
        turn.usage = _usage(message)
        return turn

    def _add_answer(self, message_id: str, entries: list[Entry]) -> None:
        for stale in self._noted:
            self._unlink(stale)
        self._noted = [entry for entry in entries if entry.kind is Kind.RESULT]
        own = entries[: len(entries) - len(self._noted)]
        self._history.extend(message_id, own, self._turns[message_id])
        for result in self._noted:
            self._thread.link(result)

    def _read_again(self, message_id: str, message: Record, entries: list[Entry], place: Place) -> None:
        """An answer is written again as its calls are made and end. Most often it has only grown."""
        known, turn = self._history.messages[message_id], self._turns.get(message_id)
        if turn:
            turn.recorded_tokens = _input_tokens(message) or turn.recorded_tokens
            turn.usage = _usage(message) or turn.usage
            grown = [entry.digest for entry in entries[: len(known)]] == [entry.digest for entry in known]
            if grown and message_id == self._newest:
                self._add_answer(message_id, entries[len(known) :])
                return
        self.send_noted_results()
        revised = self._revised(message_id, entries)
        if revised != known:
            self._become(self._history.messages | {message_id: revised}, place)

    def _revised(self, message_id: str, entries: list[Entry]) -> list[Entry]:
        """A message's new entries, of which those that did not change are the ones already known."""
        known, turn = self._history.messages.get(message_id, []), self._turns.get(message_id)
        entries = Originals(known).claim_all(entries)
        if turn:
            own_results = {entry.call_id for entry in known if entry.kind is Kind.RESULT}
            entries = [e for e in entries if e.kind is not Kind.RESULT or e.call_id in own_results]
            for entry in entries:
                if entry.kind is not Kind.RESULT and not entry.turn:
                    self._thread.link(entry, turn)
        return entries

    def _set_messages(self, listed: list[Record], place: Place) -> None:
        if not self._history.messages:  # A session that opens with history has had those turns.
            for message in listed:
                if message.get("type") in ("user", "gemini"):
                    self._read_message(message, _held(messages.entries_in(message), place), place)
            return
        self.send_noted_results()
        new: Messages = {}
        sent: set[str] = set()
        for position, message in reversed(list(enumerate(listed))):
            entries = _held(messages.entries_in(message), place)
            if message.get("type") == "user":
                sent.update(entry.call_id for entry in entries)
            else:
                entries = [e for e in entries if e.kind is not Kind.RESULT or e.call_id not in sent]
            message_id = fields.text(message.get("id")) or f"{place.key} {position}"
            new[message_id] = self._revised(message_id, entries)
        self._become(dict(reversed(new.items())), place)

    def _patch(self, patch: Record, place: Place) -> None:
        self.send_noted_results()
        new = dict(self._history.messages)
        results: dict[str, Entry] = {}
        for update in fields.mappings(patch.get("updates")) or [patch]:
            message_id = fields.text(update.get("id"))
            if message_id in new and "content" in update:
                new[message_id] = self._patched(message_id, update["content"], place)
            results |= {e.call_id: e for e in _held(messages.noted_results(update.get("toolCalls")), place)}
        if results:
            new = {key: [_newer(entry, results) for entry in entries] for key, entries in new.items()}
        for message_id in fields.texts(patch.get("removeIds")):
            new.pop(message_id, None)
        ordered = {key: new.pop(key) for key in fields.texts(patch.get("orderIds")) if key in new}
        self._become(new | ordered, place)

    def _patched(self, message_id: str, content: object, place: Place) -> list[Entry]:
        known = self._history.messages[message_id]
        by_model = message_id in self._turns or (bool(known) and known[0].role == "assistant")
        message = {"type": "gemini" if by_model else "user", "content": content}
        entries = _held(messages.entries_in(message), place)
        if by_model:  # Calls and noted results stand beside the content, and so outlast it.
            has_calls = any(entry.kind is Kind.CALL for entry in entries)
            entries += [e for e in known if e.kind is Kind.RESULT or (e.kind is Kind.CALL and not has_calls)]
        return self._revised(message_id, entries)

    def _rewind(self, message_id: str, place: Place) -> None:
        self.send_noted_results()
        known = self._history.messages
        if message_id not in known:  # The CLI then starts afresh.
            self._reader.report(
                AuditCode.BROKEN_CHAIN, place.line, "the message that this rewinds to is missing"
            )
            known = {}
        self._become(
            dict(takewhile(lambda item: item[0] != message_id, known.items())), place, CompactionKind.REWIND
        )

    def _cut_before_snapshot(self, place: Place) -> None:
        """The line that removes the old messages is lost, but they left the context all the same."""
        known = self._history.messages
        opening = {key: e for key, e in known.items() if e and e[0].name == messages.SESSION_CONTEXT}
        kept = opening | dict(dropwhile(lambda item: item[0] != self._snapshot, known.items()))
        if len(kept) < len(known):
            self._reader.report(
                AuditCode.BAD_RECORD, place.line, "nothing says what the last summary replaced"
            )
            self._become(kept, place)

    def _become(self, new: Messages, place: Place, loss: CompactionKind = CompactionKind.TRUNCATED) -> None:
        self._history.become(new, place.line, loss)
        self._newest, self._snapshot = next(reversed(new), ""), ""

    def _read_notice(self, notice: Record, place: Place) -> None:
        """A notice is not sent, but it has an id to rewind to, and can tell why an answer ended."""
        self.send_noted_results()
        self._history.extend(fields.text(notice.get("id")), [])
        text, history = fields.content_text(notice.get("content")), self._thread.history
        if history and history[-1].kind is Kind.REPLY and self._newest in self._turns:
            if text.startswith("Request cancelled"):
                self._turns[self._newest].stop = "aborted"
            elif "API Error" in text:
                self._turns[self._newest].stop = "error"
        if notice["type"] == "error":
            self._thread.note_error(text, place)
        if self._unlogged and notice["type"] == "info":
            self._unlogged.note(text, place)

    def _project_root(self) -> str:
        """The CLI names the project in a file beside the folder of its chats."""
        folder = self._reader.input.path.absolute().parent
        marker = folder.parent / ".project_root"
        with suppress(OSError, ValueError):
            if folder.name == "chats" and marker.is_file():
                return marker.read_text("utf-8").strip()
        return ""


def _input_tokens(message: Record) -> int:
    return fields.count(fields.mapping(message.get("tokens")).get("input"))


def _usage(message: Record) -> Usage:
    tokens = {key: fields.count(count) for key, count in fields.mapping(message.get("tokens")).items()}
    sent = tokens.get("input", 0) + tokens.get("tool", 0)
    return Usage.from_total(
        sent, tokens.get("cached", 0), 0, tokens.get("output", 0) + tokens.get("thoughts", 0)
    )


def _held(entries: list[Entry], place: Place) -> list[Entry]:
    """Entries from a line of many messages keep their text. Most give way to their originals at once."""
    for entry in entries:
        entry.place = place
    return entries


def _newer(entry: Entry, results: dict[str, Entry]) -> Entry:
    result = results.get(entry.call_id) if entry.kind is Kind.RESULT else None
    return result if result and result.digest != entry.digest else entry
