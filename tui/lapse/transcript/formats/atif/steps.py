"""The entries in each ATIF step, and what the step does to its trajectory's context."""

from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.entry import FROM_MODEL, Entry, Kind, Place
from lapse.transcript.jsonl import Record
from lapse.transcript.model import CompactionKind
from lapse.transcript.tools import call_entry, reads_as_failure, result_entry
from lapse.transcript.wire.usage import usage_in

SOURCES = ("system", "user", "agent")
_UNRECORDED_SUMMARY = "(a summary that this trajectory does not record)"


def entries_in(step: Record) -> list[Entry]:
    source, message = step.get("source"), fields.content_text(step.get("message"))
    if source == "agent":
        return _answer(step, message)
    observed = [text for result in results_of(step) if (text := fields.content_text(result.get("content")))]
    if management_of(step).get("boundary") == "replace":
        # The message of such a step only describes the event.
        return [Entry(Kind.SUMMARY, text) for text in observed]
    spoken = [Entry(Kind.PROMPT if source == "user" else Kind.SYSTEM, message)] if message else []
    return spoken + [Entry(Kind.INJECTED, text, name="observation") for text in observed]


def results_of(step: Record) -> list[Record]:
    return fields.mappings(fields.mapping(step.get("observation")).get("results"))


def management_of(step: Record) -> Record:
    declared = fields.mapping(step.get("extra")).get("context_management")
    return fields.mapping(declared) if step.get("source") == "system" else {}


def _answer(step: Record, message: str) -> list[Entry]:
    thought = fields.text(step.get("reasoning_content"))
    calls = [
        call_entry(
            fields.text(c.get("function_name")), fields.text(c.get("tool_call_id")), c.get("arguments")
        )
        for c in fields.mappings(step.get("tool_calls"))
    ]
    entries = [Entry(Kind.REASONING, thought)] if thought else []
    if message or not calls:
        entries.append(Entry(Kind.REPLY, message))
    return entries + calls + [_result(result, calls) for result in results_of(step)]


def _result(result: Record, calls: list[Entry]) -> Entry:
    """One that names no call follows the last. With no calls, the harness acted on the reply's own text."""
    output = fields.content_text(result.get("content"))
    call_id = fields.text(result.get("source_call_id"))
    if calls and not call_id:
        call_id = calls[-1].call_id
    if not call_id:
        return Entry(Kind.RESULT, output, role="user", name="observation")
    return result_entry(call_id, output, failed=reads_as_failure(output))


class Trajectory:
    def __init__(self, thread: ThreadBuilder) -> None:
        self._thread = thread
        self._model = ""
        self._copies: list[Entry] | None = None
        """The copied steps that open a continuation, while they are being collected."""
        self._before_boundary: list[Entry] = []

    def open_file(self, model: str, *, is_continuation: bool) -> None:
        self._model = model or self._model
        self._copies = [] if is_continuation else None

    def read(self, step: Record, entries: list[Entry], place: Place) -> None:
        is_copied = step.get("is_copied_context") is True
        if is_copied and self._copies is not None:
            self._copies += entries
            return
        self.adopt_copies()
        management = management_of(step)
        if management.get("boundary") == "replace":
            self._replace(
                entries,
                CompactionKind.TRUNCATED if management.get("type") == "pruning" else CompactionKind.SUMMARY,
                place,
            )
            return
        if management.get("boundary") == "truncate":
            self._thread.mark_compaction(CompactionKind.TRUNCATED, place.line)
        turn = None
        if step["source"] == "agent" and not is_copied and step.get("llm_call_count") != 0:
            metrics = fields.mapping(step.get("metrics"))
            tokens = fields.count(metrics.get("prompt_tokens"))
            model = fields.text(step.get("model_name")) or self._model
            turn = self._thread.mark_turn(place, fields.time(step.get("timestamp")), model, tokens)
            turn.usage = usage_in(fields.mapping(metrics.get("extra")) | metrics)
            self._before_boundary = []
        for entry in entries:
            history = self._thread.history
            if entry.kind is Kind.SYSTEM and history and history[-1].kind is not Kind.SYSTEM:
                entry.kind, entry.name = Kind.INJECTED, "system"
            self._thread.append(entry, turn if entry.kind in FROM_MODEL else None)

    def adopt_copies(self) -> None:
        """The copied steps that open a continuation are its whole context."""
        copies, self._copies = self._copies, None
        if not copies:
            return
        thread, earlier = self._thread, self._before_boundary + self._thread.history
        prompts = [entry for entry in earlier or copies if entry.kind is Kind.PROMPT]
        if not earlier:
            # Without the earlier file, only the first prompt, which is the task, can be taken for a human's.
            del prompts[1:]
        human = {entry.digest for entry in prompts}
        for entry in copies:
            if entry.kind is Kind.PROMPT and entry.digest not in human:
                entry.kind = Kind.SUMMARY
        thread.replace(earlier)
        thread.replace_with_copies(copies)
        if not thread.just_compacted and (thread.lost_entries() or not earlier):
            thread.mark_compaction(CompactionKind.SUMMARY, copies[0].line)

    def _replace(self, summary: list[Entry], kind: CompactionKind, place: Place) -> None:
        self._before_boundary += self._thread.history
        self._thread.replace(summary or [Entry(Kind.SUMMARY, _UNRECORDED_SUMMARY, opaque=True, place=place)])
        self._thread.mark_compaction(kind, place.line)
