"""What each message of one opencode session does to its context."""

from heapq import heappop, heappush
from math import inf

from lapse.agents.opencode import messages
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.base import JsonSource
from lapse.transcript.jsonl import Record
from lapse.transcript.model import AuditCode, CompactionKind, Damage


class OpencodeSession:
    def __init__(self, transcript: TranscriptBuilder, thread: ThreadBuilder, source: JsonSource) -> None:
        self._transcript, self._thread, self._source = transcript, thread, source
        self.spawning_calls: dict[str, str] = {}
        """The id of the call that started each child session."""
        self._stored: list[Entry] = []
        """Everything that can be sent, in stored order, which after a compaction is not the wire's."""
        self._spans: dict[str, slice] = {}
        self._compactions: dict[str, tuple[Record, int]] = {}
        self._prunings: list[tuple[float, int, Entry]] = []
        self._cleared: dict[Entry, Entry] = {}
        self._busy_until = 0.0

    def read(self, message: Record, place: Place) -> None:
        info, entries = fields.mapping(message.get("info")), self._source.take(message, place)
        start = len(self._stored)
        if not all(isinstance(part, dict) for part in fields.items(message.get("parts"))):
            self._report(place.line, "a part of this message is not a JSON object, so it was skipped")
        if info.get("role") not in ("user", "assistant") or not isinstance(message.get("parts"), list):
            self._report(place.line, "this message lacks a known role or its parts, so it was skipped")
        elif info["role"] == "user":
            self._read_prompt(message, info, entries, place)
        elif info.get("summary") is True:
            self._read_summary(info, entries)
        else:
            self._read_answer(message, info, entries, place)
        self._spans[fields.text(info.get("id"))] = slice(start, len(self._stored))

    def finish(self) -> None:
        self._prune(until=inf)

    def _read_prompt(self, message: Record, info: Record, entries: list[Entry], place: Place) -> None:
        for part in messages.parts_of(message, "compaction"):
            self._compactions[fields.text(info.get("id"))] = (part, place.line)
        for entry in entries:
            if entry.kind is Kind.PROMPT:
                entry.mid_turn = 0 < messages.moment(info, "created") < self._busy_until
            self._thread.append(entry)
        self._stored += entries

    def _read_summary(self, info: Record, summary: list[Entry]) -> None:
        time = fields.time(messages.moment(info, "created") or None)
        self._thread.bill(messages.usage_in(info), fields.text(info.get("modelID")), time)
        if info.get("error"):
            return
        request_id = fields.text(info.get("parentID"))
        self._stored += summary
        if not info.get("finish") or request_id not in self._compactions or request_id not in self._spans:
            for entry in summary:
                self._thread.append(entry)
            return
        (request, line), asked = self._compactions.pop(request_id), self._spans[request_id]
        tail_id = fields.text(request.get("tail_start_id"))
        if tail_id and tail_id not in self._spans:
            self._report(line, "the first message that this compaction keeps is missing")
        tail = self._stored[self._spans.get(tail_id or request_id, asked).start : asked.start]
        self._thread.replace(self._cleared.get(e, e) for e in self._stored[asked.start :] + tail)
        self._thread.mark_compaction(
            CompactionKind.SUMMARY, line, "automatic" if request.get("auto") else "manual"
        )

    def _read_answer(self, message: Record, info: Record, entries: list[Entry], place: Place) -> None:
        usage, created = messages.usage_in(info), messages.moment(info, "created")
        aborted = fields.mapping(info.get("error")).get("name") == "MessageAbortedError"
        if aborted:
            self._thread.mark_interrupt(entries)
        if not entries and not usage.input:
            error = fields.mapping(fields.mapping(info.get("error")).get("data"))
            self._thread.note_error(fields.text(error.get("message")), place)
            return
        self._prune(until=created)
        self._busy_until = messages.moment(info, "completed")
        time, model = fields.time(created or None), fields.text(info.get("modelID"))
        turn = self._thread.mark_turn(place, time, model, usage.input)
        turn.usage = usage
        turn.stop, is_sent_again = fields.text(info.get("finish")), True
        if info.get("error"):
            turn.stop = "aborted" if aborted else "error"
            is_sent_again = aborted and any(entry.kind is not Kind.REASONING for entry in entries)
        for entry in entries:
            if is_sent_again:
                self._thread.append(entry, turn)
            else:
                self._thread.link(entry, turn)
        if is_sent_again:
            self._stored += entries
        results = [entry for entry in entries if entry.kind is Kind.RESULT]
        for part, result in zip(messages.parts_of(message, "tool"), results, strict=True):
            self._note_result(result, fields.mapping(part.get("state")))

    def _note_result(self, result: Entry, state: Record) -> None:
        if pruned_at := messages.moment(state, "compacted"):
            heappush(self._prunings, (pruned_at, id(result), result))
        if child := fields.text(fields.mapping(state.get("metadata")).get("sessionId")):
            self.spawning_calls.setdefault(child, result.call_id)

    def _prune(self, until: float) -> None:
        """A pruned result stays whole on disk. Only requests made after its stamp lack it."""
        due: dict[Entry, Entry] = {}
        while self._prunings and self._prunings[0][0] <= until:
            *_, result = heappop(self._prunings)
            due[result] = result.cleared_to(messages.CLEARED)
        self._cleared |= due
        if due and (first := next((entry for entry in self._thread.history if entry in due), None)):
            self._thread.rewrite(due)
            self._thread.mark_compaction(CompactionKind.CLEARED, first.line, "automatic")

    def _report(self, line: int, message: str) -> None:
        self._transcript.damage.append(Damage(AuditCode.BAD_RECORD, self._source.name, line, message))
