"""One thread of a Copilot CLI session, as the CLI builds it from events."""

from lapse.agents.copilot.compaction import CarriedOver, oldest_messages
from lapse.agents.copilot.events import usage_in
from lapse.transcript import fields
from lapse.transcript.builder import ThreadBuilder
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.jsonl import Record
from lapse.transcript.model import CompactionKind
from lapse.transcript.tools import arguments_of
from lapse.transcript.usage import Usage


class CopilotThread:
    def __init__(self, builder: ThreadBuilder) -> None:
        self.builder = builder
        self.model = ""
        self.usage: Record = {}
        """What the provider counted for the answer that comes next. Most versions do not log it."""
        self.spawning_call: Entry | None = None
        self.carried = CarriedOver()
        self.last_skill: Entry | None = None
        self._system: dict[tuple[str, str], list[Entry]] = {}
        self._hook_notes: list[Entry] = []
        self._open_calls: dict[str, Entry] = {}
        self._waiting: list[Entry] = []
        """Notes that came while tools ran. The model gets them after the last result."""
        self._is_working = False
        self._names_models = False
        self._request_id = ""
        self._being_summarised: set[Entry] | None = None
        self._summary_block: set[Entry] = set()

    def set_system_prompt(self, entries: list[Entry], data: Record) -> None:
        """A system message takes the place of the last one with its role and name."""
        self._system[fields.text(data.get("role")), fields.text(data.get("name"))] = entries
        self.builder.set_preamble(entry for message in self._system.values() for entry in message)

    def add_hook_notes(self, notes: list[Entry], hook: str) -> None:
        """A hook's text lasts until a resume. That of `sessionStart` stands before the whole history."""
        self._hook_notes += notes
        if notes and hook == "sessionStart":
            self.builder.replace([*notes, *self.builder.history])
        else:
            self.add_notes(notes)

    def add_notes(self, notes: list[Entry]) -> None:
        if self._open_calls:
            self._waiting += notes
            return
        for note in notes:
            self.builder.append(note)

    def add_user_message(self, entries: list[Entry], data: Record) -> None:
        prompt = next((entry for entry in entries if entry.kind is Kind.PROMPT), None)
        if prompt:
            if "delivery" in data:
                prompt.mid_turn = data["delivery"] == "steering"
            else:  # A prompt that was typed mid-turn is sent as it is.
                prompt.mid_turn = self._is_working and "transformedContent" not in data
            if not data.get("source"):
                self.carried.prompts.append(prompt)
            if not prompt.mid_turn:
                self.carried.skill = self.last_skill
                self._stop_waiting()
            self._request_id = ""
        self.add_notes(entries)

    def add_answer(self, entries: list[Entry], data: Record, time: str, place: Place) -> None:
        model, request_id = fields.text(data.get("model")), fields.text(data.get("apiCallId"))
        # An answer is logged in several events if the model reasons more than once in it.
        goes_on = bool(
            fields.count(data.get("chunkIndex")) or (request_id and request_id == self._request_id)
        )
        if goes_on and self.builder.turns:
            turn = self.builder.turns[-1]
        elif self._names_models and not model and "outputTokens" not in data:
            # The CLI itself makes a call in the model's name, to fetch the output of a finished shell.
            self._stop_waiting()
            turn = None
        else:
            self._stop_waiting()
            self._add_unlogged_prompt()
            tokens = fields.count(self.usage.get("inputTokens"))
            turn = self.builder.mark_turn(place, time, model or self.model, tokens)
            turn.stop = fields.text(self.usage.get("finishReason"))
            turn.usage, turn.response_id = usage_in(self.usage), request_id
            self.usage = {}
        if turn and not turn.usage.input:
            turn.usage = Usage(output=max(turn.usage.output, fields.count(data.get("outputTokens"))))
        self._request_id = request_id
        self._names_models |= bool(model)
        for entry in entries:
            self.builder.append(entry, turn)
            if entry.kind is Kind.CALL:
                self._open_calls[entry.call_id] = entry
        self._is_working = bool(self._open_calls)

    def add_result(self, result: Entry) -> None:
        self._request_id = ""
        was_open = self._open_calls.pop(result.call_id, None)
        call = self.builder.calls.get(result.call_id)
        if not was_open and call and (call.result or call.interrupted):
            # The model already has an answer to this call, and the CLI sends no second one.
            self.builder.link(result)
            return
        self.builder.append(result)
        if not self._open_calls:
            self._stop_waiting()

    def stop(self) -> None:
        """The user or an error ended the work. The CLI answers open calls itself, and does not log that."""
        self.builder.mark_interrupt(self._open_calls.values())
        self._stop_waiting()
        self._is_working = False
        self.usage = {}

    def resume(self) -> None:
        self.stop()
        self.drop_reasoning()
        if self._hook_notes:
            self.builder.rewrite(dict.fromkeys(self._hook_notes))
            self._hook_notes = []

    def drop_reasoning(self) -> None:
        """Reasoning is sent back only within one run, and to the model that wrote it."""
        reasoning = [entry for entry in self.builder.history if entry.kind is Kind.REASONING]
        if reasoning:
            self.builder.rewrite(dict.fromkeys(reasoning))

    def start_compaction(self) -> None:
        """The summary is written in the background. Whatever comes meanwhile will stay, word for word."""
        self._being_summarised = set(self.builder.history)
        if self._open_calls and self.builder.turns:
            self._being_summarised -= set(self.builder.turns[-1].entries)

    def end_compaction(self, summaries: list[Entry], trigger: str) -> None:
        """Applies the summary. There is none if the compaction failed."""
        summarised, self._being_summarised = self._being_summarised, None
        if not summaries:
            return
        kept = []
        if summarised is not None:
            kept = [entry for entry in self.builder.history if entry not in summarised]
        block = self.carried.around(summaries[0], without=set(kept))
        self._summary_block = set(block)
        self.builder.replace([*block, *kept])
        if trigger not in ("", "manual"):
            trigger = "automatic"
        self.builder.mark_compaction(CompactionKind.SUMMARY, summaries[0].line, trigger)

    def truncate(self, messages_left: int, line: int) -> None:
        """The log says only how many messages are left, the system prompt among them."""
        lost = oldest_messages(self.builder.history, self._summary_block, messages_left - 1)
        if messages_left and lost:
            self.builder.rewrite(dict.fromkeys(lost))
            self.builder.mark_compaction(CompactionKind.TRUNCATED, line, "automatic")

    def clear(self, line: int) -> None:
        self.carried, self.last_skill = CarriedOver(), None
        # The model can ask for this with a tool, whose result then has no call to follow.
        self.stop()
        self.builder.replace([])
        self.builder.mark_compaction(CompactionKind.TRUNCATED, line)

    def _stop_waiting(self) -> None:
        self._open_calls.clear()
        waiting, self._waiting = self._waiting, []
        self.add_notes(waiting)

    def _add_unlogged_prompt(self) -> None:
        """Early versions log a subagent's prompt only as an argument of the call that started it."""
        call = self.spawning_call
        if not call or self.builder.turns or any(entry.is_human for entry in self.builder.history):
            return
        if prompt := fields.text(arguments_of(call.text).get("prompt")):
            self.builder.append(Entry(Kind.PROMPT, prompt, place=call.place, part=call.part))
