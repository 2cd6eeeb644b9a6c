"""Applies the lines of a rollout to a context: items append, and a compaction replaces."""

import re
from collections.abc import Iterator
from pathlib import Path

from lapse.agents.codex import lines
from lapse.errors import LapseError
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import FROM_MODEL, Entry, Kind, Place
from lapse.transcript.formats.base import LineReader, Reader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record
from lapse.transcript.model import AuditCode, CompactionKind, Turn

_NOT_CONTEXT = ("world_state", "inter_agent_communication_metadata")
_KEPT_PROMPT_TOKENS = 20_000
_MOST_ANCESTORS = 50
_THREAD_ID = re.compile(fields.UUID)
_MISSING_HISTORY = "(earlier history, kept in a file that was not found)"


class CodexReader(LineReader):
    entries_in = staticmethod(lines.entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._has_header = self._has_usage_records = self._task_has_prompt = False
        self._model = self._tier = ""
        self._origin = ""
        """The id of the oldest thread whose history this file repeats, or else its own."""
        self._answering: Turn | None = None
        self._unbilled: Turn | None = None
        self._last_call: Entry | None = None
        self._total_spent = 0
        self._children: dict[str, str] = {}
        self._opened: set[str] = set()
        self._ancestors = 0
        self._end_ordinal = 0

    def read(self, record: Record, place: Place) -> None:
        if self._end_ordinal and fields.count(record.get("ordinal")) >= self._end_ordinal:
            return
        payload = fields.mapping(record.get("payload"))
        match record.get("type"):
            case "event_msg":
                self._read_event(payload, record, place)
            case "token_usage_record":
                self._has_usage_records = True
                self._bill(payload.get("usage"), record, fields.text(payload.get("response_id")))
            case "turn_context":
                self._model = fields.text(payload.get("model"))
            case "compacted":
                self._compact(payload, self.source.take(record, place), place)
            case "session_meta":
                self._read_header(record, place)
            case sort if sort not in _NOT_CONTEXT and "record_type" not in record:
                self._read_item(record, place)

    def companions(self) -> Iterator[Reader]:
        for thread_id, call_id in self._children.items():
            if thread_id in self._opened or thread_id in self.transcript.threads:
                continue
            file = self._find(thread_id)
            if file:
                self._opened.add(thread_id)
                try:
                    data = Input(file)
                except LapseError as error:
                    self.transcript.report_unreadable(error)
                    continue
                child = self.transcript.add_thread(thread_id, data.name)
                child.parent, child.spawned_by = self.thread.id, call_id
                yield CodexReader(data, self.transcript, child)

    def _read_header(self, record: Record, place: Place) -> None:
        header = fields.mapping(record.get("payload"))
        self._origin = fields.text(header.get("id"))
        if self._has_header:  # A fork repeats its parent's.
            return
        self._has_header = True
        if self.thread is self.transcript.main:
            self.transcript.project = fields.text(header.get("cwd"))
            self.transcript.session_id = fields.text(header.get("id"))
            self.transcript.version = fields.text(header.get("cli_version"))
        self.thread.title = fields.text(header.get("agent_path") or header.get("agent_nickname"))
        self.thread.set_preamble(self.source.take(record, place))
        if base := fields.mapping(header.get("history_base")):
            self._inherit(
                fields.text(base.get("thread_id")), fields.count(base.get("end_ordinal_exclusive")), place
            )

    def _read_item(self, record: Record, place: Place) -> None:
        entries = self.source.take(record, place)
        self.transcript.unknown_records += not entries
        for entry in entries:
            if entry.kind in FROM_MODEL:
                if self._answering is None:
                    time = fields.text(record.get("timestamp"))
                    self._answering = self._unbilled = self.thread.mark_turn(place, time, self._model)
                if entry.kind is Kind.CALL:
                    self._last_call = entry
            else:
                self._answering = None
                self._note_input(entry)
            self.thread.append(entry, self._answering)

    def _note_input(self, entry: Entry) -> None:
        if entry.kind is Kind.PROMPT:
            entry.mid_turn = self._task_has_prompt and self._awaits_a_response()
            self._task_has_prompt = True
        elif entry.kind is Kind.SYSTEM:
            self._drop_repeated_preamble([entry])
        elif entry.kind is Kind.RESULT:
            call = self.thread.calls.get(entry.call_id)
            if call and call.name == "spawn_agent" and (child := _THREAD_ID.search(entry.text)):
                self._children.setdefault(child[0], entry.call_id)

    def _awaits_a_response(self) -> bool:
        """Messages that were typed while a tool ran follow its result in a row, with hooks' notes."""
        for entry in reversed(self.thread.history):
            if entry.kind is not Kind.INJECTED or entry.is_interrupt:
                return entry.kind is Kind.RESULT or entry.mid_turn
        return False

    def _drop_repeated_preamble(self, entries: list[Entry]) -> None:
        """Newer models get the base prompt as an item, and then not a second time."""
        digests = {entry.digest for entry in entries}
        self.thread.set_preamble(
            [entry for entry in self.thread.context.preamble if entry.digest not in digests]
        )

    def _read_event(self, event: Record, record: Record, place: Place) -> None:
        match event.get("type"):
            case "token_count":
                info = fields.mapping(event.get("info"))
                self.thread.window = fields.count(info.get("model_context_window")) or self.thread.window
                spent = fields.count(fields.mapping(info.get("total_token_usage")).get("total_tokens"))
                if info and not self._has_usage_records and (spent != self._total_spent or not spent):
                    self._total_spent = spent
                    # A fork copies these events with new times, but with the same running totals.
                    response_id = f"{self._origin} {spent}" if self._origin and spent else ""
                    self._bill(info.get("last_token_usage"), record, response_id)
            case "task_started":
                self.thread.window = fields.count(event.get("model_context_window")) or self.thread.window
                self._answering = self._unbilled = None
                self._task_has_prompt = False
            case "thread_settings_applied":
                self._tier = fields.text(fields.mapping(event.get("thread_settings")).get("service_tier"))
            case "turn_aborted" if self._answering:
                self._answering.stop = "aborted"
            case "error" | "task_complete":
                error = fields.mapping(event.get("error")) or event
                self.thread.note_error(fields.text(error.get("message")), place)
            case "item_completed":
                self._observe(fields.mapping(event.get("item")))
            case "patch_apply_end" | "exec_command_end":
                self._observe(event)
            case "thread_rolled_back":
                self._roll_back(fields.count(event.get("num_turns")), place)

    def _bill(self, counts: object, record: Record, response_id: str) -> None:
        """Usage follows its response. With no response waiting for it, it is the summariser's."""
        usage, turn = lines.usage_in(fields.mapping(counts)), self._unbilled
        if not usage.input:
            return
        if turn:
            turn.recorded_tokens, turn.usage, turn.response_id = usage.input, usage, response_id
            turn.tier = self._tier
        else:
            self.thread.bill(usage, self._model, fields.text(record.get("timestamp")), response_id)
        self._answering = self._unbilled = None

    def _observe(self, item: Record) -> None:
        call = self._last_call
        if item.get("type") == "SubAgentActivity":
            self._children.setdefault(fields.text(item.get("agent_thread_id")), fields.text(item.get("id")))
        elif call and call.name == "exec" and call.result is None:
            known = call.actions
            if unseen := tuple(
                action for action in lines.observed_actions(item) if not lines.is_among(action, known)
            ):
                call.add_actions(unseen)

    def _compact(self, payload: Record, entries: list[Entry], place: Place) -> None:
        turns, summary = self.thread.turns, fields.text(payload.get("message"))
        if summary and turns and not self.thread.just_compacted and _only_wrote(turns[-1], summary):
            self.thread.retract_turn()
        if isinstance(payload.get("replacement_history"), list):
            self.thread.replace_with_copies(entries)
            self._drop_repeated_preamble(entries)
        else:
            self.thread.replace([*_rebuilt(self.thread.history), *entries])
        self.thread.mark_compaction(CompactionKind.SUMMARY, place.line)
        self._answering = self._unbilled = None

    def _roll_back(self, exchanges: int, place: Place) -> None:
        history = self.thread.history
        starts = [position for position, entry in enumerate(history) if entry.opens_exchange]
        if exchanges and starts:
            self.thread.replace(history[: starts[-min(exchanges, len(starts))]])
            self.thread.mark_compaction(CompactionKind.REWIND, place.line, "manual")
            self._answering = self._unbilled = None

    def _inherit(self, thread_id: str, end_ordinal: int, place: Place) -> None:
        """A fork or a revert holds no history, only a pointer into the file that does."""
        file = self._find(thread_id, before=end_ordinal) if self._ancestors < _MOST_ANCESTORS else None
        if file is None:
            self.report(
                AuditCode.MISSING_HISTORY,
                place.line,
                f"the history is in thread {thread_id}, whose file was not found",
            )
            self.thread.append(Entry(Kind.INJECTED, _MISSING_HISTORY, opaque=True, place=place))
            return
        data = Input(file)
        earlier = TranscriptBuilder(file, data.name, "", "")
        reader = CodexReader(data, earlier, earlier.main)
        reader._ancestors, reader._end_ordinal = self._ancestors + 1, end_ordinal
        while end_ordinal and reader.advance():
            pass
        for entry in earlier.main.history:
            entry.turn = 0
            self.thread.append(entry)
        self._drop_repeated_preamble(self.thread.history)

    def _find(self, thread_id: str, before: int = 0) -> Path | None:
        """A thread's file: beside this one, or under the same `sessions` or `archived_sessions` folder."""
        own = self.input.path.absolute()
        if not _THREAD_ID.fullmatch(thread_id):
            return None
        name = f"rollout-*{thread_id}*.jsonl*"
        found = sorted(own.parent.glob(name))
        home = next(
            (up.parent for up in own.parents[:4] if up.name in ("sessions", "archived_sessions")), None
        )
        if home:
            found += [*home.glob(f"sessions/*/*/*/{name}"), *home.glob(f"archived_sessions/{name}")]
        # A revert continues a thread in a further file, and a base is always an older file than its heir.
        others = sorted({file for file in found if file != own}, key=lambda file: file.name)
        older = [file for file in others if file.name < own.name] if before else []
        return (older or others)[-1] if others else None


def _only_wrote(turn: Turn, summary: str) -> bool:
    """A local summariser's answer is logged like any other."""
    replies = [entry.text.strip() for entry in turn.entries if entry.kind is Kind.REPLY]
    made_calls = any(entry.kind is Kind.CALL for entry in turn.entries)
    received_prompt = (
        turn.context.length > 0 and turn.context.history[turn.context.length - 1].kind is Kind.PROMPT
    )
    whole = bool(replies and replies[-1]) and summary.rstrip().endswith(replies[-1])
    return whole and not made_calls and (not received_prompt or 4 * len(replies[-1]) > len(summary))


def _rebuilt(history: list[Entry]) -> list[Entry]:
    """What 0.104 keeps but does not log: the opening instructions, and the newest prompts within a budget."""
    prompts = [entry for entry in history if entry.kind is Kind.PROMPT]
    opening = history[: history.index(prompts[0])] if prompts else []
    kept: list[Entry] = []
    budget = _KEPT_PROMPT_TOKENS
    for prompt in reversed(prompts):
        cost = -(-len(prompt.text.encode("utf-8", "replace")) // lines.BYTES_PER_TOKEN)
        if budget > 0:
            kept.append(
                prompt if cost <= budget else prompt.with_text(lines.without_middle(prompt.text, budget))
            )
        budget -= cost
    return [entry for entry in opening if entry.kind is not Kind.SUMMARY] + kept[::-1]


_OWN_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


def recognises(head: FileHead) -> bool:
    return any(
        ("payload" in record and record.get("type") in _OWN_TYPES) or record.get("record_type") == "state"
        for record in head.records
    )
