"""The base of the readers for what an agent prints in a headless run: events in order, with no links."""

from abc import abstractmethod
from collections.abc import Iterable

from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.entry import FROM_MODEL, Entry, Kind, Place
from lapse.transcript.formats.base import LineReader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.input import Input
from lapse.transcript.model import CompactionKind, Turn

_UNPRINTED_PROMPT = "(a prompt that the run did not print)"
_UNPRINTED_SUMMARY = "(a summary that the run did not print)"


class StreamThread:
    """Groups a thread's entries into turns, and stands in for the prompt where none is printed."""

    def __init__(self, thread: ThreadBuilder) -> None:
        self.thread = thread
        self.awaits_prompt = True
        self.turn: Turn | None = None
        """The turn that is being answered."""
        self._response_id = ""

    def add(
        self, entries: Iterable[Entry], place: Place, response_id: str = "", time: str = "", model: str = ""
    ) -> None:
        """Appends entries. Without a `response_id`, a turn ends at any entry but the model's."""
        for entry in entries:
            if entry.kind in FROM_MODEL:
                if self.turn is None or response_id != self._response_id:
                    self._start_turn(place, time, model)
                    self._response_id = response_id
                self.thread.append(entry, self.turn)
                continue
            if entry.kind is Kind.PROMPT:
                self.awaits_prompt = False
            if entry.kind is not Kind.RESULT or not self._response_id:
                self.turn = None
            self.thread.append(entry)

    def end_exchange(self) -> None:
        self.awaits_prompt, self.turn = True, None

    def compact(self, summary: Entry | None, kept: list[Entry], place: Place, trigger: str = "") -> None:
        summary = summary or Entry(Kind.SUMMARY, _UNPRINTED_SUMMARY, opaque=True, place=place)
        self.thread.replace([summary, *kept])
        self.thread.mark_compaction(CompactionKind.SUMMARY, place.line, trigger)
        self.turn = None

    def _start_turn(self, place: Place, time: str, model: str) -> None:
        if self.awaits_prompt:
            self.awaits_prompt = False
            self.thread.append(Entry(Kind.INJECTED, _UNPRINTED_PROMPT, opaque=True, place=place))
        self.turn = self.thread.mark_turn(place, time, model)


class StreamReader(LineReader):
    """Reads a headless run's output. A job can append further runs to the same file."""

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self.current = StreamThread(thread)
        self._sessions: dict[str, StreamThread] = {}

    @staticmethod
    @abstractmethod
    def recognises(head: FileHead) -> bool:
        """Whether the file is such output, and not one of the agent's session files."""

    def enter_session(self, session_id: str, project: str = "") -> None:
        """Sends what follows to this session's thread. The first session is the main thread."""
        if not self._sessions:
            self._sessions[session_id] = self.current
            self.transcript.session_id, self.transcript.project = session_id, project
        elif session_id not in self._sessions:
            self._sessions[session_id] = StreamThread(self.transcript.add_thread(session_id, self.input.name))
        self.current = self._sessions[session_id]
