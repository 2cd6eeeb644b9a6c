"""Sends each request of a log to the thread that it continues, or sets it aside as no turn."""

import re
from itertools import islice

from lapse.transcript.builder import ThreadBuilder, TranscriptBuilder
from lapse.transcript.context import EMPTY, Context
from lapse.transcript.entry import FROM_MODEL, Entry, Kind, Place
from lapse.transcript.formats.base import LineReader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.requests.conversation import Conversation, entries_sent, identity
from lapse.transcript.formats.requests.losses import is_summary
from lapse.transcript.formats.requests.messages import PieceSource, entries_in
from lapse.transcript.formats.requests.purpose import Purpose, declared_purpose, errand
from lapse.transcript.formats.requests.recorded import MARK, Pairs
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.formats.requests.spawns import SubagentMatcher
from lapse.transcript.input import Input
from lapse.transcript.jsonl import Record, encode
from lapse.transcript.model import AuditCode

_MOST_OPEN_THREADS = 200
_INVALID_REQUEST = 400
_DELEGATING_TOOL = re.compile(r'spawn_agent|"name":"(?:\w*agent|task|delegate\w*)"', re.IGNORECASE)
_PROJECT = re.compile(r"(?:<cwd>\s*|[wW]orking directory: |Workspace Directories:\W+- )((?:/|\w:\\)[^\n<]*)")
_MISSING_HISTORY = "(earlier history, which the provider stores and this log lacks)"


class RequestReader(LineReader):
    entries_in = staticmethod(entries_in)

    def __init__(self, data: Input, transcript: TranscriptBuilder, thread: ThreadBuilder) -> None:
        super().__init__(data, transcript, thread)
        self._pieces = PieceSource(data)
        self._main = Conversation(thread, self._pieces)
        self._conversations = {thread.id: self._main}
        """The one that took the latest turn stands last."""
        self._stored: dict[str, tuple[Conversation, Context]] = {}
        self._spawns = SubagentMatcher()
        self._pairs = Pairs()
        # A title can be asked for before the first turn, and shows what it is only by having no tools.
        self._agent_has_tools = any(Request(record).tools for record in FileHead(data).records)

    def read(self, record: Record, place: Place) -> None:
        if MARK not in record:
            self._read_request(Request(record), place)
        elif pair := self._pairs.complete(record, place):
            whole, origin = pair
            self._read_request(Request(whole, answered_at=place), origin)

    def _read_request(self, request: Request, place: Place) -> None:
        if not (request.messages or request.continues):
            self.transcript.unknown_records += 1
            return
        self._agent_has_tools |= bool(request.tools)
        purpose = declared_purpose(request) or self._inferred_purpose(request)
        if purpose is Purpose.TURN and not request.failed:
            self._take_turn(request, place)
            return
        self._latest(request).thread.bill(request.usage, request.model, request.time, request.response_id)
        if purpose is not Purpose.SIDE:
            conversation = self._continued_by(request) or self._latest(request)
            conversation.overhear(request, place)
            # A request that continues a stored response holds too little to be judged alone.
            if request.status == _INVALID_REQUEST and not request.continues:
                conversation.note_refusal(request, place)
            if purpose is Purpose.SUMMARISE and not request.failed:
                written = (entry for message in request.answer for entry in entries_in(message))
                conversation.summariser_wrote = "".join(e.text for e in written if e.kind is Kind.REPLY)

    def _inferred_purpose(self, request: Request) -> Purpose:
        if request.tools or request.continues:
            return Purpose.TURN
        continued = self._continued_by(request)
        if continued and continued.last.system == request.system:
            return Purpose.TURN
        if self._agent_has_tools:
            return errand(request) or Purpose.SIDE
        is_familiar = not self.thread.turns or self._main.last.system == request.system
        return Purpose.TURN if is_familiar else errand(request) or Purpose.TURN

    def _take_turn(self, request: Request, place: Place) -> None:
        if request.continues:
            conversation, earlier = self._stored_context(request, place)
            conversation.continue_from(earlier, request, place)
        else:
            conversation = self._conversation_of(request)
            conversation.take_turn(request, place)
        thread = conversation.thread
        self._conversations.pop(conversation.name, None)
        self._conversations[conversation.name] = conversation
        self._spawns.settle(thread)
        for stored_id in filter(None, (request.response_id, request.conversation)):
            self._stored[stored_id] = (conversation, thread.context)
        if len(thread.turns) == 1:
            self._introduce(thread)

    def _stored_context(self, request: Request, place: Place) -> tuple[Conversation, Context]:
        """A log without responses names no ids, so an id first seen is that of the latest turn."""
        if request.conversation and request.conversation not in self._stored:
            return (self._new_conversation(request) if self.thread.turns else self._main), EMPTY
        if request.continues not in self._stored:
            conversation = self._latest(request)
            if not conversation.thread.turns or conversation.last.response_id:
                self.report(
                    AuditCode.MISSING_HISTORY, place.line, f"response {request.continues} is not in this log"
                )
                earlier = Context([Entry(Kind.INJECTED, _MISSING_HISTORY, opaque=True, place=place)], 1)
                conversation = self._new_conversation(request) if conversation.thread.turns else conversation
            else:
                earlier = conversation.thread.context
            self._stored[request.continues] = (conversation, earlier)
        return self._stored[request.continues]

    def _candidates(self, request: Request) -> list[Conversation]:
        """The threads that the request's labels and session allow, latest first."""
        if request.thread:
            return [self._conversations[request.thread]] if request.thread in self._conversations else []
        latest = islice(reversed(self._conversations.values()), _MOST_OPEN_THREADS)
        allowed = [c for c in latest if not request.session or c.last.session in ("", request.session)]
        if request.label == "main":
            return [c for c in allowed if not c.is_subagent]
        return [c for c in allowed if c.is_subagent] if request.label == "subagent" else allowed

    def _latest(self, request: Request) -> Conversation:
        return next(iter(self._candidates(request)), self._main)

    def _continued_by(self, request: Request) -> Conversation | None:
        shared = {c: c.messages_continued_by(request) for c in self._candidates(request)}
        return max((c for c in shared if shared[c]), key=shared.__getitem__, default=None)

    def _conversation_of(self, request: Request) -> Conversation:
        if not self.thread.turns and request.label != "subagent":
            self._conversations.pop(self._main.name, None)
            self._main.name = request.thread or self._main.name
            return self._main
        candidates = self._candidates(request)
        if not candidates:
            return self._new_conversation(request)
        if request.thread or request.label == "main":
            return candidates[0]
        return self._continued_by(request) or _akin(request, candidates) or self._new_conversation(request)

    def _new_conversation(self, request: Request) -> Conversation:
        is_fork = request.label != "subagent" and any(e.kind in FROM_MODEL for e in entries_sent(request))
        name = request.thread or f"{'fork' if is_fork else 'agent'}-{len(self._conversations)}"
        conversation = Conversation(self.transcript.add_thread(name, self.input.name), self._pieces)
        conversation.name, conversation.is_subagent = name, request.label == "subagent"
        return conversation

    def _introduce(self, thread: ThreadBuilder) -> None:
        if thread is self.thread:
            found = (
                _PROJECT.search(e.text)
                for e in thread.context
                if e.kind in (Kind.SYSTEM, Kind.STEERING, Kind.INJECTED)
            )
            self.transcript.project = next((match[1].strip() for match in found if match), "")
        else:
            self._spawns.find(thread, (c.thread for c in self._candidates(Request({}))))


def _akin(request: Request, candidates: list[Conversation]) -> Conversation | None:
    """The thread of a request that repeats no other's messages as they were. None if it starts one."""
    entries = entries_sent(request)
    identities = set(map(identity, entries))
    overlaps = {c: c.overlap(identities) for c in candidates}
    alike = [c for c in candidates if c.last.preamble == request.preamble]
    best = max(candidates, key=lambda c: (overlaps[c], c in alike))
    if overlaps[best]:
        return best
    summarised = [c for c in candidates if c.summariser_wrote is not None]
    if any(entry.kind in FROM_MODEL or is_summary(entry) for entry in entries):
        return next(iter(summarised + alike + [c for c in candidates if c.last.tools == request.tools]), None)
    # A lone prompt starts a subagent. An agent that cannot start any has lost its history instead.
    delegates = request.label == "subagent" or _DELEGATING_TOOL.search(encode(request.tools))
    return next((c for c in alike if c in summarised or not delegates), None)


def recognises(head: FileHead) -> bool:
    return any(Request(record).is_api_request for record in head.records) and not _is_a_chat(head)


def _is_a_chat(head: FileHead) -> bool:
    """One bare body is a saved conversation. As a request, its answers would be history and not turns."""
    return "messages" in head.keys and any(
        message.get("role") == "assistant" for message in Request(head.records[0]).messages
    )
