"""Writes entries of any format as OpenAI-style chat messages."""

from collections.abc import Iterable, Sequence

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.jsonl import Record, encode, json_lines
from lapse.transcript.model import Compaction, Turn
from lapse.transcript.tools import arguments_of
from lapse.transcript.wire.completions import FLAGS, KINDS, VERSION

Message = tuple[Entry, ...]

_KIND_NAMES = {kind: name for name, kind in KINDS.items()}


def plain_messages(entries: Iterable[Entry]) -> list[Record]:
    """Messages with none of Lapse's own keys, for an agent to read."""
    return [_plain(message) for message in in_messages(entries)]


def in_messages(entries: Iterable[Entry]) -> list[Message]:
    """One message for each answer of the model, with its results straight after it, as providers demand."""
    blocks: list[tuple[list[Entry], list[Entry]]] = []
    by_turn: dict[int, int] = {}
    by_call: dict[str, int] = {}
    previous: Entry | None = None
    for entry in entries:
        if entry.kind is Kind.RESULT and entry.call_id and entry.call_id in by_call:
            blocks[by_call[entry.call_id]][1].append(entry)
        elif entry.kind in FROM_MODEL:
            continues = previous is not None and previous.kind in FROM_MODEL and previous.turn == entry.turn
            index = len(blocks) - 1 if continues and not entry.turn else by_turn.get(entry.turn, len(blocks))
            if index == len(blocks):
                blocks.append(([], []))
            blocks[index][0].append(entry)
            if entry.turn:
                by_turn[entry.turn] = index
            if entry.kind is Kind.CALL:
                by_call[entry.call_id] = index
        else:
            blocks.append(([entry], []))
        previous = entry
    return [
        message for head, results in blocks for message in (tuple(head), *((result,) for result in results))
    ]


class ChatWriter:
    """Writes turns so that Lapse reads each one back with exactly the context that it is given here."""

    def __init__(self, project: str = "", title: str = "", window: int = 0) -> None:
        about = {"project": project, "title": title, "window": window}
        self.records: list[Record] = [
            {"lapse": VERSION} | {key: value for key, value in about.items() if value}
        ]
        self._ids: dict[Message, str] = {}
        self._held: list[str] = []
        self._in_context = 0
        """How many of the held messages were the last turn's context. The rest are its answer."""
        self._turns_in_context: set[int] = set()

    def turn(
        self,
        context: Iterable[Entry],
        answer: Sequence[Entry],
        recorded: Turn | None = None,
        compactions: Sequence[Compaction] = (),
    ) -> None:
        self._in_context, self._turns_in_context = 0, set()
        self.next_turn(context, answer, recorded, compactions)

    def can_follow(self, added: Sequence[Entry]) -> bool:
        """Whether these entries, put after the last turn's context, leave its messages as they are."""
        calls = set()
        for entry in added:
            if entry.kind is Kind.CALL:
                calls.add(entry.call_id)
            elif entry.kind is Kind.RESULT and entry.call_id and entry.call_id not in calls:
                return False
            if entry.kind in FROM_MODEL and (not entry.turn or entry.turn in self._turns_in_context):
                return False
        return True

    def next_turn(
        self,
        added: Iterable[Entry],
        answer: Sequence[Entry],
        recorded: Turn | None = None,
        compactions: Sequence[Compaction] = (),
    ) -> None:
        """Writes a turn whose context is the last one's and then `added`, at the cost of those alone."""
        messages = in_messages(added)
        self._turns_in_context.update(message[0].turn for message in messages)
        wanted = [self._ids.get(message) or self._write(message, None) for message in messages]
        lines = [_compaction_line(compaction) for compaction in compactions]
        if wanted != self._held[self._in_context :]:
            self._held[self._in_context :] = wanted
            self.records += [*lines[:-1], {**(lines[-1] if lines else {}), "context": list(self._held)}]
        else:
            self.records += lines
        self._in_context = len(self._held)
        for position, message in enumerate(in_messages(answer)):
            self._write(message, _about(recorded) if position == 0 else None)

    def text(self) -> str:
        return json_lines(self.records)

    def _write(self, message: Message, about_turn: Record | None) -> str:
        first, record = message[0], _plain(message)
        record["id"] = self._ids[message] = f"m{len(self.records)}"
        if first.kind in FROM_MODEL:
            record |= {"turn": False} if about_turn is None else about_turn
        elif first.kind is Kind.RESULT and not first.call_id:
            record |= {"kind": _KIND_NAMES[Kind.INJECTED], "label": "output"}
        elif first.kind is Kind.RESULT:
            record["is_error"] = first.failed
        elif first.kind in _KIND_NAMES:
            record["kind"] = _KIND_NAMES[first.kind]
            if first.name:
                record["label"] = first.name
        record |= {key: getattr(first, key) for key in (*FLAGS, "said") if getattr(first, key)}
        self.records.append(record)
        self._held.append(record["id"])
        return self._ids[message]


def _about(turn: Turn | None) -> Record:
    if turn is None:
        return {}
    usage = None if turn.estimated else {"prompt_tokens": turn.recorded_tokens}
    about = {"usage": usage, "timestamp": turn.time, "model": turn.model, "finish_reason": turn.stop}
    return {key: value for key, value in about.items() if value} | {"source_turn": turn.number}


def _plain(message: Message) -> Record:
    first = message[0]
    if first.kind is Kind.RESULT and not first.call_id:  # Output that no call asked for.
        return {"role": "user", "content": first.text}
    if first.kind is Kind.RESULT:
        return {"role": "tool", "tool_call_id": first.call_id, "content": first.text}
    if first.kind not in FROM_MODEL:
        return {"role": "system" if first.role == "developer" else first.role, "content": first.text}
    record: Record = {"role": "assistant", "content": _joined(message, Kind.REPLY)}
    if thought := _joined(message, Kind.REASONING):
        record["reasoning_content"] = thought
    if calls := [_call(entry) for entry in message if entry.kind is Kind.CALL]:
        record |= {"content": record["content"] or None, "tool_calls": calls}
    return record


def _joined(message: Message, kind: Kind) -> str:
    return "\n\n".join(text for entry in message if entry.kind is kind and (text := entry.text).strip())


def _call(entry: Entry) -> Record:
    function = {"name": entry.name, "arguments": encode(arguments_of(entry.text))}
    return {"id": entry.call_id, "type": "function", "function": function}


def _compaction_line(compaction: Compaction) -> Record:
    line = {"compaction": compaction.kind.value}
    if compaction.trigger:
        line["trigger"] = compaction.trigger
    return line
