"""Follows one thread through its requests, each of which repeats most of the one before."""

from collections import defaultdict, deque

from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.context import Context
from lapse.transcript.entry import FROM_MODEL, Entry, Kind, Place
from lapse.transcript.formats.requests.echo import echo_of
from lapse.transcript.formats.requests.losses import SUBSTANCE, HistoryChange
from lapse.transcript.formats.requests.messages import PieceSource, entries_in
from lapse.transcript.formats.requests.provider import Clearing
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.jsonl import Record
from lapse.transcript.model import CompactionKind, Refusal

Identity = tuple[str, bool, int, str]

# Cache marks move along the last few messages.
_RESTLESS_MESSAGES = 4


def identity(entry: Entry) -> Identity:
    """Equal for an entry and its copy in a later request, however the message around it is laid out."""
    return entry.role, entry.kind is Kind.REASONING, entry.digest, entry.call_id


class Conversation:
    def __init__(self, thread: ThreadBuilder, source: PieceSource) -> None:
        self.thread, self._source = thread, source
        self.name, self.is_subagent = thread.id, False
        """As the log's labels have them."""
        thread.shows_everything = True
        self.last = Request({})
        self.summariser_wrote: str | None = None
        """Set from a summariser's request until the next turn. Empty if the log lacks its answer."""
        self._held: list[list[Entry]] = []
        """The entries of each message of the last request."""
        self._answer: list[Entry] = []
        """What is known of the last turn's answer, which no request has sent back yet."""
        self._clearing = Clearing()

    def messages_continued_by(self, request: Request) -> int:
        """How many messages a request repeats, if that is all of the last one, or nearly. Otherwise 0."""
        shared, sent = _shared_start(self.last.messages, request.messages), len(self.last.messages)
        nearly = shared >= sent - _RESTLESS_MESSAGES and any(
            entry.kind in FROM_MODEL for entries in self._held[:shared] for entry in entries
        )
        return shared if shared == sent or nearly else 0

    def overlap(self, identities: set[Identity]) -> int:
        return sum(entry.kind in SUBSTANCE and identity(entry) in identities for entry in self.thread.history)

    def take_turn(self, request: Request, place: Place) -> None:
        thread, held = self.thread, self._align(request, place)
        entries = [entry for message in held for entry in message]
        entries = self._clearing.applied(entries, request.body, request.response)
        echo = self._echo(entries)
        stand_ins = self._adopt(echo)
        if stand_ins:
            held = [[stand_ins.get(entry, entry) for entry in message] for message in held]
            entries = [stand_ins.get(entry, entry) for entry in entries]
        loss = self._loss(entries, self._set_preamble(request, place))
        if loss:
            thread.mark_compaction(loss, place.line)
        elif thread.turns and not (echo or self._answer or self.last.surely_answered):
            thread.retract_turn()  # Nothing came of the last request, and this one tries again.
        self._receive(entries)
        self._held = held
        self._mark_turn(request, place)

    def continue_from(self, earlier: Context, request: Request, place: Place) -> None:
        """Takes a turn whose request holds only what is new, since the provider stores the rest."""
        self._set_preamble(request, place)
        self.thread.go_back(earlier)
        if self.thread.lost_entries():
            self.thread.mark_compaction(CompactionKind.REWIND, place.line)
        for index in range(len(request.messages)):
            for entry in self._message(request, index, place):
                self.thread.append(entry)
        self._mark_turn(request, place)
        self.last.messages, self._held = [], []

    def overhear(self, request: Request, place: Place) -> None:
        """A request that is no turn can still be the only record of the last turn's answer."""
        if not self._answer:
            entries = [entry for message in self._align(request, place) for entry in message]
            if not set(self.thread.history).isdisjoint(e for e in entries if e.kind in SUBSTANCE):
                self._note_answer(self._echo(entries))

    def note_refusal(self, request: Request, place: Place) -> None:
        preamble: list[list[Entry]] = [[] for _ in range(request.first_index)]
        self.thread.refused = Refusal(place.line, preamble + self._align(request, place))
        self.thread.note_error(request.error, request.answered_at or place)

    def _align(self, request: Request, place: Place) -> list[list[Entry]]:
        """The entries of each message. Only a message that is new or changed is read."""
        old, new = self.last.messages, request.messages
        expected = _shared_start(old, new)
        held = self._held[:expected]
        used = {entry for message in held for entry in message} if expected < len(old) or not old else set()
        origin = {entry: n for n in range(expected, len(old)) for entry in self._held[n]}
        twins: defaultdict[Identity, deque[Entry]] = defaultdict(deque)
        earlier = [*origin, *self._answer] if old else self.thread.history
        for entry in earlier:
            twins[identity(entry)].append(entry)

        def original(entry: Entry) -> Entry:
            candidates = twins[identity(entry)]
            while candidates and candidates[0] in used:
                candidates.popleft()
            # Encrypted summaries all read alike here, so only an equal message shows one to be the same.
            return candidates.popleft() if candidates and not entry.opaque else entry

        for index in range(expected, len(new)):
            if expected < len(old) and old[expected] == new[index] and used.isdisjoint(self._held[expected]):
                entries = self._held[expected]
            else:
                entries = [original(entry) for entry in self._message(request, index, place)]
                # After a cut, the messages that follow a known one are likely to be known too.
                expected = next((origin[entry] for entry in entries if entry in origin), expected)
            used.update(entries)
            held.append(entries)
            expected += 1
        return held

    def _message(self, request: Request, index: int, place: Place) -> list[Entry]:
        return self._source.take_piece(request, len(request.preamble) + index, place)

    def _echo(self, entries: list[Entry]) -> list[Entry]:
        if not self.thread.turns:
            return []
        return echo_of(self.thread.turns[-1], entries, summarised=self.summariser_wrote is not None)

    def _adopt(self, echo: list[Entry]) -> dict[Entry, Entry]:
        """Gives the last turn its answer. Returns the copies for which the logged answer can stand."""
        if not self._answer:
            self._note_answer(echo)
            return {}
        turn, stand_ins = self.thread.turns[-1], {}
        waiting = [entry for entry in self._answer if entry not in echo]
        for copy in (entry for entry in echo if not entry.turn):
            logged = next((e for e in waiting if (e.kind, e.name) == (copy.kind, copy.name)), None)
            if logged is None:
                self.thread.append(copy, turn)
                continue
            waiting.remove(logged)
            if logged.digest == copy.digest:
                logged.call_id, stand_ins[copy] = copy.call_id, logged
                self.thread.link(logged)
            else:  # The agent wrote it out in its own way, and that is what the model now reads.
                turn.entries[turn.entries.index(logged)], copy.turn = copy, turn.number
                self.thread.rewrite({logged: copy})
                self.thread.link(copy)
        return stand_ins

    def _note_answer(self, answer: list[Entry]) -> None:
        self._answer = answer
        for entry in answer:
            self.thread.append(entry, self.thread.turns[-1])

    def _set_preamble(self, request: Request, place: Place) -> list[Entry]:
        """Returns the entries that are new in it."""
        if request.preamble == self.last.preamble:
            return []
        before = self.thread.context.preamble
        self.thread.set_preamble(
            entry
            for n in range(len(request.preamble))
            for entry in self._source.take_piece(request, n, place)
        )
        return [entry for entry in self.thread.context.preamble if entry not in before]

    def _loss(self, entries: list[Entry], fresh_preamble: list[Entry]) -> CompactionKind | None:
        history = self.thread.history
        if entries[: len(history)] == history:
            return None
        return HistoryChange(history, entries).settle(self.summariser_wrote, fresh_preamble)

    def _receive(self, entries: list[Entry]) -> None:
        thread = self.thread
        grows = entries[: len(thread.history)] == thread.history
        known = set() if grows else set(thread.history)
        fresh = entries[len(thread.history) :] if grows else [e for e in entries if e not in known]
        if not grows:
            thread.replace(entries)
        answer = thread.turns[-1].entries if thread.turns else []
        unanswered = [entry for entry in answer if entry.kind is Kind.CALL and not entry.result]
        for entry in fresh:
            # In Google's API calls need no ids. A tool's results then come in the order of its calls.
            if entry.kind is Kind.RESULT and not entry.cleared:
                call = next((c for c in unanswered if c.call_id == entry.call_id and not c.result), None)
                if call:
                    thread.link(call)
            if grows:
                thread.append(entry)
            else:
                thread.link(entry)

    def _mark_turn(self, request: Request, place: Place) -> None:
        positions = range(len(request.messages), len(request.messages) + len(request.answer))
        answer = [entry for index in positions for entry in self._message(request, index, place)]
        if answer and answer[0].kind is Kind.SUMMARY:  # The provider compacted, and then answered.
            summary = answer.pop(0)
            self.thread.replace([summary])
            self.thread.mark_compaction(CompactionKind.SUMMARY, place.line, "automatic")
            request.messages, self._held = request.answer[:1], [[summary]]
        turn = self.thread.mark_turn(place, request.time, request.model, request.tokens)
        turn.stop, turn.usage, turn.response_id = request.stop, request.usage, request.response_id
        turn.tier = request.tier
        self._note_answer(answer)
        self.last, self.summariser_wrote = request, None


def entries_sent(request: Request) -> list[Entry]:
    """Without locators: for a look at a request before its thread is known."""
    return [entry for message in request.messages for entry in entries_in(message)]


def _shared_start(old: list[Record], new: list[Record]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (before, now) in pairs if before != now), min(len(old), len(new)))
