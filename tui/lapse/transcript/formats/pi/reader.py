"""Follows a pi session: a record extends the context, unless it branches, compacts or edits."""

from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats import fields
from lapse.transcript.formats.base import LineReader
from lapse.transcript.formats.pi import records
from lapse.transcript.formats.pi.tree import Node, history_at, is_ancestor
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.model import Loss

_NOT_CONTEXT = ("model_change", "thinking_level_change", "custom", "label", "usage")
# From this file version on, pi leaves an aborted reply out of later requests, as it does a failed one.
_DROPS_ABORTED_FROM = 3


class PiReader(LineReader):
    entries_in = staticmethod(records.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._root = self._leaf = Node(None, -1, {})
        self._nodes: list[Node] = []
        self._by_id: dict[str, Node] = {}
        self._never_resent: tuple[str, ...] = ("error",)
        self._last_loss: tuple[int, Loss] | None = None

    def read(self, record: Record, place: Place) -> None:
        record_id = fields.text(record.get("id"))
        if record_id in self._by_id:
            self.report("bad-record", place.line, "an earlier record has this id, so this one was skipped")
            return
        parent = self._parent_of(record, place)
        if parent is not self._leaf:
            self.thread.set_preamble(parent.sections.values())
            self._move_to(parent, Loss.REWIND, place, "manual")
        node = self._leaf = Node(parent, len(self._nodes), parent.sections, parent.role)
        self._nodes.append(node)
        if record_id:
            self._by_id[record_id] = node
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
                self.report("bad-record", place.line, "this record has no known type, so it was skipped")
            case _:
                self.transcript.unknown_records += 1

    def _parent_of(self, record: Record, place: Place) -> Node:
        if "parentId" not in record:  # Version 1 is linear.
            return self._leaf
        if record["parentId"] is None:
            return self._root
        if parent := self._by_id.get(fields.text(record["parentId"])):
            return parent
        self.report_missing_parent(place.line)
        return self._leaf

    def _read_message(self, node: Node, record: Record, place: Place) -> None:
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
            self.report("bad-record", place.line, "this message has no known role, so it was skipped")
        node.role = role

    def _answer(self, node: Node, entries: list[Entry], message: Record, time: str, place: Place) -> None:
        stop, tokens = fields.text(message.get("stopReason")), records.input_tokens(message)
        if stop == "aborted":
            self.thread.mark_interrupt(entries)
        if not entries and (stop == "error" or (stop == "aborted" and not tokens)):
            return  # The request got no answer.
        turn = self.thread.mark_turn(place, time, fields.text(message.get("model")), tokens)
        turn.stop = stop
        if stop in self._never_resent:
            for entry in entries:
                self.thread.link(entry, turn)
            return
        node.entries = entries
        for entry in entries:
            self.thread.append(entry, turn)

    def _extend(self, node: Node, entries: list[Entry]) -> None:
        node.entries = entries
        for entry in entries:
            self.thread.append(entry)

    def _set_sections(self, node: Node, base: dict[str, Entry], message: Record, new: list[Entry]) -> None:
        sections = base | dict(zip(records.system_sections(message), new, strict=True))
        node.sections = {name: entry for name, entry in sections.items() if entry.size}
        self.thread.set_preamble(node.sections.values())

    def _compact(self, node: Node, record: Record, place: Place) -> None:
        summary, *system = self.source.take(record, place)
        if system:
            self._set_sections(node, {}, record["systemMessage"], system)
        node.entries, node.first_kept = [summary], self._first_kept(record)
        if not node.first_kept or not is_ancestor(node.first_kept, node):
            node.first_kept = node
            self.report("broken-chain", place.line, "the first record that this compaction keeps is missing")
        self.thread.replace(history_at(node))
        self.thread.mark_compaction(Loss.SUMMARY, place.line)

    def _first_kept(self, record: Record) -> Node | None:
        if "firstKeptEntryIndex" not in record:
            return self._by_id.get(fields.text(record.get("firstKeptEntryId")))
        index = fields.count(record["firstKeptEntryIndex"])  # The header is number 0.
        return self._nodes[index] if 0 < index < len(self._nodes) else None

    def _edit(self, node: Node, record: Record, place: Place) -> None:
        target = self._by_id.get(fields.text(record.get("targetId")))
        if target is None:
            self.report("broken-chain", place.line, "the record that this edit changes is missing")
        elif target.entries:  # Most edits hide a failed request, which was never in the context.
            node.target, node.entries = target, _replacement(target, record.get("replacement"), place)
            loss = Loss.CLEARED if target.entries[0].kind is Kind.RESULT else Loss.TRUNCATED
            self._move_to(node, loss, place)

    def _move_to(self, node: Node, loss: Loss, place: Place, trigger: str = "") -> None:
        """Rebuilds the history. That is a compaction if it loses something that the model had."""
        held, history = self.thread.history, history_at(node)
        if history == held:
            return
        self.thread.replace(history)
        this_loss = (len(self.thread.turns), loss)
        if this_loss != self._last_loss and not set(held).isdisjoint(self.thread.lost_entries()):
            self._last_loss = this_loss
            self.thread.mark_compaction(loss, place.line, trigger)


def _replacement(target: Node, replacement: object, place: Place) -> list[Entry]:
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
