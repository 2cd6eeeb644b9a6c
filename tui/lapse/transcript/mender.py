"""The few operations on native records that every repair is written in. Each changes a record in place."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from lapse.errors import LapseError
from lapse.registry import Format
from lapse.transcript import fields
from lapse.transcript.entry import Entry
from lapse.transcript.jsonl import Record
from lapse.transcript.model import Transcript


class CannotMend(Exception):
    """The format has no way to do this to this record, which is still as it was."""


class Slot(Struct, eq=False):
    """One record of a file, and what a repair does there."""

    record: Record
    changed: bool = False
    dropped: bool = False
    adrift: bool = False
    """It names a record that is not in the file."""
    leading: list[Record] = field(default_factory=list)
    """New records, to stand before it. Only for formats whose records have no links."""
    added: list[Record] = field(default_factory=list)
    """New records, to stand after it."""

    @property
    def touched(self) -> bool:
        return self.changed or self.dropped or bool(self.leading or self.added)

    @property
    def records(self) -> list[Record]:
        if self.dropped:
            return [*self.leading, *self.added]
        return [*self.leading, self.record, *self.added]


Locate = Callable[[Entry], tuple[Slot, int] | None]
"""Finds the record that holds an entry, and which of its parts the entry is."""
Mend = Callable[["Mender", Locate], None]


class Mender(ABC):
    """A format overrides the operations that it can do. One mender serves one pass over a file.

    `part` numbers the entries of a record, as its format's `entries_in` gives them.
    """

    list_key: str | None = "messages"
    """Where the records are, if the file is one JSON object."""

    def locate(self, slot: Slot, part: int) -> tuple[Slot, int] | None:
        """Where an entry is, if records can hold records. `follow` then takes up what was done there."""
        return slot, part

    def drop(self, record: Record, part: int) -> bool:
        """Takes out one entry, and says whether anything is left."""
        raise CannotMend

    def close(self, record: Record, part: int, note: str) -> None:
        """Adds a note to a reply, and marks it as finished."""
        raise CannotMend

    def rename(self, record: Record, part: int, call_id: str) -> None:
        raise CannotMend

    def turn_into_text(self, record: Record, part: int, text: str) -> None:
        """Puts text in the user's role where a tool result, or an empty prompt, stood."""
        raise CannotMend

    def text_block(self, text: str) -> Record:
        """Makes a part of a message that holds text."""
        raise CannotMend

    def merge(self, first: Record, second: Record) -> bool:
        """Moves a prompt to the start of the next one, and says whether anything is left of its record."""
        raise CannotMend

    def add_result(self, slot: Slot, call: Entry, result: Entry) -> None:
        """`slot` holds the end of the answer that made the call, or the last of its results."""
        raise CannotMend

    def add_reply(self, first: Slot, second: Slot, text: str) -> None:
        """Puts a reply between two prompts."""
        raise CannotMend

    @abstractmethod
    def words_in(self, record: Record, transcript: Transcript) -> str:
        """What the user wrote in a torn record, and would lose with it."""

    def restore(self, slot: Slot) -> None:
        """Gives a torn record what it needs to be read again."""
        slot.adrift = True

    def follow(self, slot: Slot) -> None:  # noqa: B027 (most formats have no references)
        """Sees every record in order, and keeps its references to dropped and added ones true."""


def mender_for(chosen: Format) -> Mender:
    """Makes a new mender for one pass over a file of this format."""
    if not chosen.repair:
        raise LapseError(f"Lapse cannot repair a transcript of {chosen.title}")
    mender: Mender = chosen.load(chosen.repair)()
    return mender


class SnapshotMender(Mender):
    """For a format in which each record holds a whole history, and so an entry stands in many records."""

    @abstractmethod
    def edit(self, record: Record, history: list[Entry], edit: Mend) -> bool:
        """Runs `edit` on the messages of the record that holds `history`, and says whether any changed."""


class BlockMender(Mender):
    """For records that hold one message, whose content is a string or a list with a block for each entry."""

    def message(self, record: Record) -> Record:
        return record

    def text_block(self, text: str) -> Record:
        return {"type": "text", "text": text}

    def blocks(self, record: Record) -> list[Any]:
        """The content, made a list if it was none."""
        message = self.message(record)
        content = message.get("content")
        if not isinstance(content, list):
            message["content"] = content = [self.text_block(fields.content_text(content))]
        return content

    def block(self, record: Record, part: int) -> Record:
        blocks = self.blocks(record)
        if not isinstance(blocks[part], dict):
            blocks[part] = self.text_block(fields.text(blocks[part]))
        return fields.mapping(blocks[part])

    def drop(self, record: Record, part: int) -> bool:
        blocks = self.blocks(record)
        del blocks[part : part + 1]
        return bool(blocks)

    def close(self, record: Record, part: int, note: str) -> None:
        block = self.block(record, part)
        block["text"] = fields.part_text(block) + note

    def rename(self, record: Record, part: int, call_id: str) -> None:
        block = self.block(record, part)
        block["tool_use_id" if is_result(block) else "id"] = call_id

    def turn_into_text(self, record: Record, part: int, text: str) -> None:
        blocks = self.blocks(record)
        blocks[part] = self.text_block(text)
        blocks[part:] = results_first(blocks[part:])

    def merge(self, first: Record, second: Record) -> bool:
        earlier, later = self.blocks(first), self.blocks(second)
        later[:] = results_first([block for block in earlier if not is_result(block)] + later)
        earlier[:] = filter(is_result, earlier)
        return bool(earlier)


class Links:
    """Keeps a chain of parent links whole while its records come and go."""

    def __init__(self, id_key: str, parent_key: str, new_id: Callable[[str], str]) -> None:
        self._id_key, self._parent_key, self._new_id = id_key, parent_key, new_id
        self._seen: set[str] = set()
        self._heirs: dict[str, str | None] = {}
        self._last: dict[object, str | None] = {}
        self.stand_ins: dict[str, list[str]] = {}
        """For each record that was dropped or added to, the ids of those that now stand in its place."""
        self.successors: dict[str, str] = {}
        """For each dropped record, the next one that stays."""
        self._succeeded: list[str] = []

    def __contains__(self, record_id: object) -> bool:
        return record_id in self._seen

    def follow(self, slot: Slot, chain: object = None) -> None:
        """A record that is adrift joins the last one of the same `chain`."""
        record, last = slot.record, self._last.get(chain)
        if slot.adrift and self._id_key not in record:
            record[self._id_key], slot.changed = self._fresh(f"torn after {last}"), True
        if not (own := fields.text(record.get(self._id_key))):
            return
        named = record.get(self._parent_key, "")
        if slot.adrift and named is not None and fields.text(named) not in self._seen:
            record[self._parent_key], slot.changed = last, True
        self.redirect(slot, record, self._parent_key)
        self._seen.add(own)
        last = record.get(self._parent_key) if slot.dropped else own
        for added in slot.added:
            added[self._parent_key], added[self._id_key] = last, self._fresh(f"after {own}")
            last = added[self._id_key]
        if last != own:
            self._heirs[own] = fields.text(last) or None
            self.stand_ins[own] = [kept[self._id_key] for kept in slot.records]
        self._last[chain] = last
        if slot.dropped:
            self._succeeded.append(own)
        else:
            self.successors |= dict.fromkeys(self._succeeded, own)
            self._succeeded.clear()

    def redirect(self, slot: Slot, holder: Record, key: str) -> None:
        """Makes a reference to a record name the last one that stands in its place, or else its parent."""
        named = fields.text(holder.get(key))
        if named in self._heirs:
            holder[key], slot.changed = self._heirs[named], True

    def _fresh(self, seed: str) -> str:
        """Derived from the file, so that the same file always gets the same repair."""
        while (new := self._new_id(seed)) in self._seen:
            seed += "+"
        self._seen.add(new)
        return new


def is_result(block: object) -> bool:
    return fields.mapping(block).get("type") == "tool_result"


def results_first(blocks: list[Any]) -> list[Any]:
    """Anthropic refuses a message in which text precedes a result."""
    return sorted(blocks, key=lambda block: not is_result(block))


def result_block(call: Entry, result: Entry) -> Record:
    failure = {"is_error": True} if result.failed and result.size else {}
    return {"type": "tool_result", "tool_use_id": call.call_id, "content": result.text} | failure


def words_of(entries: list[Entry]) -> str:
    return "\n".join(entry.words for entry in entries if entry.words.strip())
