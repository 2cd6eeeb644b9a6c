"""Follows a pi session: a record extends the context, unless it branches, compacts or edits."""

from lapse.agents.pi import records
from lapse.agents.pi.tree import TreeRecord, history_at, is_ancestor
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.linked import LinkedReader, LinkKeys
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.model import AuditCode, CompactionKind

_NOT_CONTEXT = ("model_change", "thinking_level_change", "custom", "label", "usage")
# From this file version on, pi leaves an aborted reply out of later requests, as it does a failed one.
_DROPS_ABORTED_FROM = 3


class PiReader(LinkedReader):
    keys = LinkKeys("id", "parentId")
    entries_in = staticmethod(records.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._root = self._leaf = TreeRecord(None, -1, {})
        self._nodes: list[TreeRecord] = []
        self._by_id: dict[str, TreeRecord] = {}
        self._never_resent: tuple[str, ...] = ("error",)
        self._last_loss: tuple[int, CompactionKind] | None = None

    def read(self, record: Record, place: Place) -> None:
        if place.key in self.taken:
            return
        record_id = fields.text(record.get("id"))
        if record_id in self._by_id:
            self.report(
                AuditCode.BAD_RECORD, place.line, "an earlier record has this id, so this one was skipped"
            )
            return
        parent = self._parent_of(record, place)
        if parent is not self._leaf:
            self.thread.set_preamble(parent.sections.values())
            self._move_to(parent, CompactionKind.REWIND, place, "manual")
        node = self._leaf = TreeRecord(parent, len(self._nodes), parent.sections, parent.role)
        self._nodes.append(node)
        if record_id:
            self._by_id[record_id] = node
        self._bill_side_request(record)
        match record.get("type"):
            case "message":
                self._read_message(node, record, place)
            case "custom_message" | "branch_summary":
                node.role = "custom"
                self._extend(node, self.source.take(record, place))
            case "compaction":
                self._compact(node, record, place)
            case "context_edit":
                self._edit(node, record, place)
            case "session":
                self.transcript.project = fields.text(record.get("cwd"))
                self.transcript.session_id = record_id
                if fields.count(record.get("version")) >= _DROPS_ABORTED_FROM:
                    self._never_resent = ("error", "aborted")
            case "session_info":
                self.thread.title = fields.text(record.get("name"))
            case sort if sort in _NOT_CONTEXT:
                pass
            case _ if "message" in record or "summary" in record:
                self.report(
                    AuditCode.BAD_RECORD, place.line, "this record has no known type, so it was skipped"
                )
            case _:
                self.transcript.unknown_records += 1

    def _bill_side_request(self, record: Record) -> None:
        """A summary is written by the current model, unless the record names another."""
        model = fields.text(record.get("model"))
        if not model and self.thread.turns:
            model = self.thread.turns[-1].model
        self.thread.bill(records.usage_in(record), model, fields.time(record.get("timestamp")))

    def _parent_of(self, record: Record, place: Place) -> TreeRecord:
        if "parentId" not in record:  # Version 1 is linear.
            return self._leaf
        if record["parentId"] is None:
            return self._root
        parent_id = fields.text(record["parentId"])
        if parent_id not in self._by_id:
            self.read_ancestors(record, place, self._by_id)
        if parent_id in self._by_id:
            return self._by_id[parent_id]
        self.report_missing_parent(place.line)
        return self._leaf

    def _read_message(self, node: TreeRecord, record: Record, place: Place) -> None:
        message = fields.mapping(record.get("message"))
        role, entries = fields.text(message.get("role")), self.source.take(record, place)
        if role == "assistant":
            self._answer(node, entries, message, fields.time(record.get("timestamp")), place)
        elif role == "system":
            self._set_sections(node, node.sections, message, entries)
        elif entries:
            if role == "user":
                entries[0].mid_turn = node.role == "toolResult"
            self._extend(node, entries)
        elif role != "bashExecution":
            self.report(AuditCode.BAD_RECORD, place.line, "this message has no known role, so it was skipped")
        node.role = role

    def _answer(
        self, node: TreeRecord, entries: list[Entry], message: Record, time: str, place: Place
    ) -> None:
        stop, usage = fields.text(message.get("stopReason")), records.usage_in(message)
        model = fields.text(message.get("model"))
        if stop == "aborted":
            self.thread.mark_interrupt(entries)
        if not entries and (stop == "error" or (stop == "aborted" and not usage.input)):
            self.thread.bill(usage, model, time)
            self.thread.note_error(fields.text(message.get("errorMessage")), place)
            return  # The request got no answer.
        turn = self.thread.mark_turn(place, time, model, usage.input)
        turn.stop, turn.usage = stop, usage
        if stop in self._never_resent:
            for entry in entries:
                self.thread.link(entry, turn)
            return
        node.entries = entries
        for entry in entries:
            self.thread.append(entry, turn)

    def _extend(self, node: TreeRecord, entries: list[Entry]) -> None:
        node.entries = entries
        for entry in entries:
            self.thread.append(entry)

    def _set_sections(
        self, node: TreeRecord, base: dict[str, Entry], message: Record, new: list[Entry]
    ) -> None:
        sections = base | dict(zip(records.system_sections(message), new, strict=True))
        node.sections = {name: entry for name, entry in sections.items() if entry.size}
        self.thread.set_preamble(node.sections.values())

    def _compact(self, node: TreeRecord, record: Record, place: Place) -> None:
        summary, *system = self.source.take(record, place)
        if system:
            self._set_sections(node, {}, record["systemMessage"], system)
        node.entries, node.first_kept = [summary], self._first_kept(record)
        if not node.first_kept or not is_ancestor(node.first_kept, node):
            node.first_kept = node
            self.report(
                AuditCode.BROKEN_CHAIN, place.line, "the first record that this compaction keeps is missing"
            )
        self.thread.replace(history_at(node))
        self.thread.mark_compaction(CompactionKind.SUMMARY, place.line)

    def _first_kept(self, record: Record) -> TreeRecord | None:
        if "firstKeptEntryIndex" not in record:
            return self._by_id.get(fields.text(record.get("firstKeptEntryId")))
        index = fields.count(record["firstKeptEntryIndex"])  # The header is number 0.
        return self._nodes[index] if 0 < index < len(self._nodes) else None

    def _edit(self, node: TreeRecord, record: Record, place: Place) -> None:
        target = self._by_id.get(fields.text(record.get("targetId")))
        if target is None:
            self.report(AuditCode.BROKEN_CHAIN, place.line, "the record that this edit changes is missing")
        elif target.entries:  # Most edits hide a failed request, which was never in the context.
            node.target, node.entries = target, _replacement(target, record.get("replacement"), place)
            loss = (
                CompactionKind.CLEARED if target.entries[0].kind is Kind.RESULT else CompactionKind.TRUNCATED
            )
            self._move_to(node, loss, place)

    def _move_to(self, node: TreeRecord, loss: CompactionKind, place: Place, trigger: str = "") -> None:
        """Rebuilds the history. That is a compaction if it loses something that the model had."""
        held, history = self.thread.history, history_at(node)
        if history == held:
            return
        self.thread.replace(history)
        this_loss = (len(self.thread.turns), loss)
        if this_loss != self._last_loss and not set(held).isdisjoint(self.thread.lost_entries()):
            self._last_loss = this_loss
            self.thread.mark_compaction(loss, place.line, trigger)


def _replacement(target: TreeRecord, replacement: object, place: Place) -> list[Entry]:
    """An edit gives only new content. Who wrote it stays as it was."""
    if replacement is None:
        return []
    content = replacement.get("content") if isinstance(replacement, dict) else replacement
    first, text = target.entries[0], fields.content_text(content)
    if target.role == "assistant":
        entries = records.entries_in_message({"role": "assistant", "content": content})
    else:
        entries = [first.cleared_to(text) if first.kind is Kind.RESULT else first.with_text(text)]
    for entry in entries:
        entry.place, entry.turn = place, first.turn
    return entries


def recognises(head: FileHead) -> bool:
    return any(
        (record.get("type") == "session" and "cwd" in record)
        or (record.get("type") == "message" and "message" in record and "timestamp" in record)
        for record in head.records
    )
