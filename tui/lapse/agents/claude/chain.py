"""Follows one thread's chain of parent links, and so its context."""

from typing import NamedTuple

from lapse.agents.claude import rows
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.context import EMPTY, Context
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.jsonl import Record
from lapse.transcript.model import CompactionKind, Turn
from lapse.transcript.usage import NO_USAGE
from lapse.transcript.wire.anthropic import input_tokens, usage_in

_CLEARED = "[Old tool result content cleared]"
# Below this, token counts cannot tell whether a gap in the chain lost the history.
_TELLING_TOKENS = 2000


class Link:
    """A point that a later row can name as its parent.

    Parallel calls fork the chain, since each result hangs off its own call. So all rows of one response,
    with their results, share one link, and hanging off any of them means following the whole response.
    """

    __slots__ = ("chain", "context", "has_calls", "is_stray")

    def __init__(self, chain: "Chain") -> None:
        self.chain = chain
        self.context: Context = EMPTY
        """The context after this link. It is set when the chain moves on."""
        self.has_calls = False
        self.is_stray = False
        """It is reached through a row that was written late, so nobody chose to go back to it."""

    def as_stray(self) -> "Link":
        stray = Link(self.chain)
        stray.context, stray.is_stray = self.context, True
        return stray


class _Gap(NamedTuple):
    """A point where the links skip history that the agent may still have held."""

    position: int
    line: int
    kind: CompactionKind
    linked: Context | None = None
    """What the links lead back to, if anything."""


class Chain:
    def __init__(self, thread: ThreadBuilder, links: dict[str, Link]) -> None:
        self.thread = thread
        self.link = Link(self)
        self.root = Link(self)
        """The parent of rows that name none."""
        self.unanswered: dict[str, str] = {}
        """The calls of the latest response that lack a result: the uuid of each one's row, by its id."""
        self._links = links
        self._rows: dict[str, list[Entry]] = {}
        self._turn: Turn | None = None
        self._response: tuple[str, int] | None = None
        self._counts: Record = {}
        self._usage, self._tokens = NO_USAGE, 0
        self._summarising = False
        self._anchor = ""
        self._preserved: list[str] = []
        self._stubs: dict[str, Entry] = {}
        self._gap: _Gap | None = None
        self._rewound_at = 0
        self._typed: list[Entry] = []

    def add_reply(self, uuid: str, parent: Link, row: Record, entries: list[Entry], place: Place) -> None:
        message = fields.mapping(row.get("message"))
        usage = fields.mapping(message.get("usage"))
        # Each row of a response repeats the counts, and only the last has all the output.
        if usage != self._counts:
            self._counts, self._usage = usage, usage_in(usage)
            self._tokens = input_tokens(usage) if usage.get("iterations") else self._usage.input
        tokens = self._tokens
        response = (fields.text(message.get("id")), tokens)
        if not self._continues(response):
            self._follow(parent, place)
            copied = self._summarising and (uuid in self._preserved or (not tokens and bool(self._preserved)))
            model = fields.text(message.get("model"))
            self._turn = (
                None if copied or model == "<synthetic>" else self._mark_turn(row, place, model, tokens)
            )
            self._move_on()
            self._response = response
        if self._turn:
            self._turn.stop = fields.text(message.get("stop_reason")) or self._turn.stop
            self._turn.response_id = response[0]
            if tokens:
                self._turn.usage = self._usage
                self._turn.tier = fields.text(usage.get("speed"))
        for entry in entries:
            self.thread.append(entry, self._turn)
            if entry.kind is Kind.CALL:
                self.link.has_calls = True
                self.unanswered[entry.call_id] = uuid
        self._rows[uuid] = entries

    def add_input(self, uuid: str, parent: Link, entries: list[Entry], place: Place) -> None:
        """Adds a row that is not the model's: a prompt, results, a summary or injected text."""
        first = entries[0]
        if first.kind is Kind.SYSTEM:
            self._follow(parent, place)
            self.thread.set_preamble(entries)
            return
        if first.kind is Kind.SUMMARY and not self._summarising:
            self.compact({}, place)
        joins = parent is self.link and parent.has_calls and not first.opens_exchange
        if first.kind is not Kind.RESULT and not joins:
            self._follow(parent, place)
            self._move_on()
        for entry in entries:
            self.thread.append(entry)
            self.unanswered.pop(entry.call_id, None)
        if self._typed:
            written = {entry.words for entry in entries}
            self._typed = [entry for entry in self._typed if entry.words not in written]
        self._rows[uuid] = entries
        if uuid == self._anchor or (first.kind is Kind.SUMMARY and not self._anchor):
            self._splice_preserved()

    def is_past_response(self, row: Record, first: Entry) -> bool:
        """Whether a row with this first entry comes after the latest response and all its results."""
        if row["type"] != "assistant":
            return first.opens_exchange or first.kind is Kind.SUMMARY
        return self._response is None or row["message"].get("id") != self._response[0]

    def deliver(self, typed: Entry) -> None:
        """A message typed mid-turn reaches the next request, whether or not a row for it follows."""
        if not any(entry.mid_turn and entry.words == typed.words for entry in self.thread.history[-8:]):
            self._typed.append(typed)

    def compact(self, metadata: Record, place: Place) -> None:
        listed, segment = (
            fields.mapping(metadata.get(key)) for key in ("preservedMessages", "preservedSegment")
        )
        self._anchor = fields.text((listed or segment).get("anchorUuid"))
        self._stubs = {entry.call_id: entry for entry in self.thread.history if entry.cleared}
        self._preserved = fields.texts(listed.get("uuids")) if listed else self._segment(segment)
        self._move_on()
        self.thread.replace([])
        self.thread.mark_compaction(CompactionKind.SUMMARY, place.line, rows.trigger_in(metadata))
        self._summarising, self._gap, self._rewound_at = True, None, 0

    def clear_results(self, call_ids: list[str], place: Place) -> None:
        wanted = set(call_ids)
        results = [
            e for e in self.thread.history if e.kind is Kind.RESULT and e.call_id in wanted and not e.cleared
        ]
        if results:
            self.thread.rewrite({result: result.cleared_to(_CLEARED) for result in results})
            self.thread.mark_compaction(CompactionKind.CLEARED, place.line, "automatic")

    def note_gap(self, line: int, kind: CompactionKind, linked: Context | None = None) -> None:
        """The chain breaks here. Whether the history was lost shows in the next turn's tokens."""
        if self.thread.history and not self._summarising:
            self._gap = _Gap(len(self.thread.history), line, kind, linked)

    def _continues(self, response: tuple[str, int]) -> bool:
        """Each block of a response has its own row, and results can stand between them."""
        if self._response is None or response[0] != self._response[0]:
            return False
        same_tokens = response[1] in (0, self._response[1])
        return same_tokens and (bool(response[0]) or self.thread.history[-1].kind is not Kind.RESULT)

    def _follow(self, parent: Link, place: Place) -> None:
        # Just after a boundary, a row can name a parent from before it, and still follow the summary.
        if parent is self.link or self._summarising:
            return
        if parent is self.root:
            self.note_gap(place.line, CompactionKind.REWIND)
        elif parent.is_stray:
            self.note_gap(place.line, CompactionKind.TRUNCATED, parent.context)
        else:
            self._move_on()
            self.thread.go_back(parent.context)
            self._rewound_at, self._gap = place.line, None

    def _move_on(self) -> None:
        self.link.context = self.thread.context
        self.link = Link(self)
        self._response = None
        self.unanswered.clear()

    def _mark_turn(self, row: Record, place: Place, model: str, tokens: int) -> Turn:
        if self._gap:
            self._close_gap(self._gap, tokens)
        if self._rewound_at and self.thread.lost_entries():
            self.thread.mark_compaction(CompactionKind.REWIND, self._rewound_at, "manual")
        for entry in self._typed:
            self.thread.append(entry)
        self._summarising, self._gap, self._rewound_at, self._typed = False, None, 0, []
        return self.thread.mark_turn(place, fields.text(row.get("timestamp")), model, tokens)

    def _close_gap(self, gap: _Gap, tokens: int) -> None:
        """A live process keeps its history whatever the links say, and a resumed one does not."""
        history, turns = self.thread.history, self.thread.turns
        linked = gap.linked.without_preamble() if gap.linked is not None else []
        at_stake = sum(e.tokens for e in history[: gap.position]) - sum(e.tokens for e in linked)
        lost = gap.kind is CompactionKind.REWIND or gap.linked is not None
        # A live process writes stray links too, so there even a weak sign counts.
        is_telling = at_stake >= _TELLING_TOKENS or gap.linked is not None
        if tokens and turns and not turns[-1].estimated and is_telling:
            if_kept = turns[-1].recorded_tokens + sum(
                entry.tokens for entry in history[turns[-1].context.length :]
            )
            lost = abs(tokens - (if_kept - at_stake)) < abs(tokens - if_kept)
        if lost:
            self.thread.replace(linked + history[gap.position :])
            if self.thread.lost_entries():
                self.thread.mark_compaction(gap.kind, gap.line)

    def _segment(self, segment: Record) -> list[str]:
        head, tail = fields.text(segment.get("headUuid")), fields.text(segment.get("tailUuid"))
        if head not in self._rows:
            return []
        uuids, held = list(self._rows), set(self.thread.history)
        end = uuids.index(tail) + 1 if tail in self._rows else len(uuids)
        return [uuid for uuid in uuids[uuids.index(head) : end] if held.issuperset(self._as_held(uuid))]

    def _as_held(self, uuid: str) -> list[Entry]:
        """A row's entries as they stood at the boundary: a result that was cleared stays so."""
        return [self._stubs.get(e.call_id, e) if e.kind is Kind.RESULT else e for e in self._rows[uuid]]

    def _splice_preserved(self) -> None:
        """Preserved rows stand before the boundary in the file, and after the summary in the context."""
        self._anchor = ""
        kept = [uuid for uuid in self._preserved if uuid in self._rows]
        held = set(self.thread.history)
        entries = [entry for uuid in kept for entry in self._as_held(uuid) if entry not in held]
        self.thread.replace(self.thread.history + entries)
        self._links.update(dict.fromkeys(kept, self.link))
