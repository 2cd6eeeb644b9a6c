"""What each step of one trajectory does to its context, across the files that it continues in."""

from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.entry import FROM_MODEL, Entry, Kind, Place
from lapse.transcript.formats import fields
from lapse.transcript.formats.atif.steps import management_of
from lapse.transcript.jsonl import Record
from lapse.transcript.model import Loss

_UNRECORDED_SUMMARY = "(a summary that this trajectory does not record)"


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
                entries, Loss.TRUNCATED if management.get("type") == "pruning" else Loss.SUMMARY, place
            )
            return
        if management.get("boundary") == "truncate":
            self._thread.mark_compaction(Loss.TRUNCATED, place.line)
        turn = None
        if step["source"] == "agent" and not is_copied and step.get("llm_call_count") != 0:
            tokens = fields.count(fields.mapping(step.get("metrics")).get("prompt_tokens"))
            model = fields.text(step.get("model_name")) or self._model
            turn = self._thread.mark_turn(place, fields.time(step.get("timestamp")), model, tokens)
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
        # Without the earlier file, only the first prompt, which is the task, can be taken for a human's.
        prompts = [entry for entry in earlier or copies if entry.kind is Kind.PROMPT]
        human = {entry.digest for entry in (prompts if earlier else prompts[:1])}
        for entry in copies:
            if entry.kind is Kind.PROMPT and entry.digest not in human:
                entry.kind = Kind.SUMMARY
        thread.replace(earlier)
        thread.replace_with_copies(copies)
        if not thread.just_compacted and (thread.lost_entries() or not earlier):
            thread.mark_compaction(Loss.SUMMARY, copies[0].line)

    def _replace(self, summary: list[Entry], kind: Loss, place: Place) -> None:
        self._before_boundary += self._thread.history
        self._thread.replace(summary or [Entry(Kind.SUMMARY, _UNRECORDED_SUMMARY, opaque=True, place=place)])
        self._thread.mark_compaction(kind, place.line)
