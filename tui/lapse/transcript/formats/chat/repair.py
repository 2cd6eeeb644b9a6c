"""Repairs chat messages, each in the style that it has: OpenAI's or Anthropic's."""

from collections import defaultdict
from typing import Any

from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import (
    BlockMender,
    Slot,
    is_result,
    result_block,
    results_first,
    words_of,
)
from lapse.transcript.model import Transcript
from lapse.transcript.wire import completions

_THOUGHT_KEYS = ("reasoning_content", "reasoning")
_FINISHED = {"finish_reason": "stop", "stop_reason": "end_turn"}


class MessageMender(BlockMender):
    """The entries of a message are its thought, its content and its calls, in that order."""

    def drop(self, record: Record, part: int) -> bool:
        count = len(completions.entries_in(record))
        if count == 1:
            return False
        from_end = part - count
        if from_end >= -len(_calls(record)):
            del record["tool_calls"][from_end]
            if not record["tool_calls"]:
                del record["tool_calls"]
        elif part < _thoughts(record):
            for key in _THOUGHT_KEYS:
                record.pop(key, None)
        elif not super().drop(record, part - _thoughts(record)):
            record["content"] = None
        return True

    def close(self, record: Record, part: int, note: str) -> None:
        if isinstance(record.get("content"), str):
            record["content"] += note
        else:
            super().close(record, part - _thoughts(record), note)
        record |= {key: stop for key, stop in _FINISHED.items() if key in record}

    def rename(self, record: Record, part: int, call_id: str) -> None:
        from_end = part - len(completions.entries_in(record))
        if completions.role_of(record) == "tool":
            record["tool_call_id"] = call_id
        elif from_end >= -len(_calls(record)):
            _calls(record)[from_end]["id"] = call_id
        else:
            super().rename(record, part - _thoughts(record), call_id)

    def turn_into_text(self, record: Record, part: int, text: str) -> None:
        if completions.role_of(record) != "tool":
            super().turn_into_text(record, part, text)
            return
        for key in ("tool_call_id", "name", "is_error"):
            record.pop(key, None)
        record |= {"role": "user", "content": text}

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        made = fields.mapping(call.record())
        if "function_call" in made and not made.get("tool_calls"):
            slot.added.append({"role": "function", "name": call.name, "content": result.text})
        elif "tool_calls" in made:
            slot.added.append({"role": "tool", "tool_call_id": call.call_id, "content": result.text})
        else:
            # Anthropic wants all the results of one answer in one message.
            if not any(map(is_result, fields.items(slot.records[-1].get("content")))):
                slot.added.append({"role": "user", "content": []})
            holder = slot.records[-1]
            holder["content"] = results_first([*holder["content"], result_block(call, result)])
            slot.changed |= holder is slot.record

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        first.added.append({"role": "assistant", "content": text})

    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(completions.entries_in(record))


class ChatMender(MessageMender):
    """A chat file also has lines that refer to messages: by their ids, or as the last so many."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._dropped_ids: set[str] = set()
        self._counts: list[int] = []
        """For each message in the context, how many now stand in its place."""
        self._answers: dict[str, str] = {}
        """The call that each result answers, by the id of its message."""
        self._new_results: defaultdict[str, list[Record]] = defaultdict(list)
        """By the id of the message that made the call."""

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        """Where messages have ids, only some contexts may lack the result. So it gets an id of its own."""
        super().add_result(slot, call, result)
        made = fields.mapping(call.record())
        if made.get("tool_calls") and (own := fields.text(made.get("id"))):
            slot.added[-1]["id"] = f"{slot.record.get('id')}-{call.call_id}"
            self._new_results[own].append(slot.added[-1])
            if call.result and call.result is not result and not call.result.cleared:
                slot.added.pop()  # It is answered here, and only a later context lacks that.

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        super().add_reply(first, second, text)
        if "id" in first.record:  # As a turn, it would receive messages that only a later context names.
            first.added[-1]["turn"] = False

    def merge(self, first: Record, second: Record) -> bool:
        if isinstance(first.get("content"), str) and isinstance(second.get("content"), str):
            second["content"] = f"{first['content']}\n\n{second['content']}"
            return False
        return super().merge(first, second)

    def follow(self, slot: Slot) -> None:
        record, own = slot.record, fields.text(slot.record.get("id"))
        if own:
            if slot.records:
                self._ids.add(own)
            else:
                self._dropped_ids.add(own)
            for added in slot.added:  # Messages that share an id are named together.
                added.setdefault("id", own)
        if named := fields.texts(record.get("context")):
            self._follow_context(slot, named)
        for message in slot.records:
            if "tool_call_id" in message:
                self._answers[fields.text(message.get("id"))] = fields.text(message["tool_call_id"])
        if record.get("summary") is True:
            keep = fields.count(record.get("keep"))
            tail = self._counts[-keep:] if keep else []
            if sum(tail) != len(tail):
                record["keep"], slot.changed = sum(tail), True
            self._counts = [len(slot.records), *tail]
        elif any(entry.kind is not Kind.SYSTEM for entry in completions.entries_in(record)) or slot.dropped:
            self._counts.append(len(slot.records))

    def _follow_context(self, slot: Slot, named: list[str]) -> None:
        kept = [name for name in named if name in self._ids or name not in self._dropped_ids]
        answered = {self._answers.get(name) for name in kept}
        context = []
        for name in kept:
            lacking = [new for new in self._new_results.get(name, ()) if new["tool_call_id"] not in answered]
            context += [name, *(new["id"] for new in lacking)]
            # A context can name only the messages before it.
            slot.leading += [new for new in lacking if new["id"] not in self._answers]
        if context != named:
            slot.record["context"], slot.changed = context, True


def _thoughts(message: Record) -> int:
    return bool(fields.first_text(message, _THOUGHT_KEYS))


def _calls(message: Record) -> list[Any]:
    return fields.mappings(message.get("tool_calls"))
