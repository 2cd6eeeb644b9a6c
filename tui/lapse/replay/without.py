"""The incident's history without one entry or sentence, which is how a lead is put to the test."""

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.why.leads import Lead
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.replay.incident import CONTINUE, Incident
from lapse.replay.slices import Slice, opened, paired, recorded_history
from lapse.transcript.entry import Entry, Kind

_NO_OUTPUT = "(no output)"


class Removal(Struct, frozen=True):
    """What to leave out of a history."""

    entries: tuple[Entry, ...]
    """All are from one line of the transcript."""
    sentence: str = ""
    """If given, only these words go, wherever the history repeats them."""

    @classmethod
    def of(cls, lead: Lead) -> "Removal":
        # A call's arguments are encoded, and a call with a hole in it is one that was never made.
        if lead.entry.kind is Kind.CALL:
            return cls((lead.entry,))
        return cls((lead.entry,), lead.text)

    @property
    def name(self) -> str:
        line = f"line {self.entries[0].line}"
        if self.sentence:
            return f"the sentence at {line}"
        return line

    @property
    def description(self) -> str:
        """What the user is told before the first run."""
        if self.sentence:
            return f'One history leaves out "{one_line(self.sentence, 200)}" (line {self.entries[0].line}).'
        return f"One history leaves out the whole {self.entries[0].kind} at {self.name}."


def removal_at(incident: Incident, line: int, sentence: str = "", *, whole: bool = False) -> Removal:
    """Returns the given sentence of this line, or else its lead's; or all of it if it holds no lead."""
    file, context = incident.thread.file, incident.thread.context_at(incident.turn)
    entries = tuple(entry for entry in context if entry.line == line and not entry.opaque)
    if not entries:
        raise LapseError(f"nothing of this line is in the context at turn {incident.turn}", file, line)
    if sentence:
        holders = tuple(entry for entry in entries if entry.kind is not Kind.CALL and sentence in entry.text)
        if not holders:
            raise LapseError(f"this line has no message or result that says {sentence!r}", file, line)
        return Removal(holders, sentence)
    lead = next((lead for lead in incident.leads if lead.entry in entries), None)
    if lead and not whole:
        return Removal.of(lead)
    return Removal(entries)


def history_without(incident: Incident, removal: Removal) -> Slice:
    """Returns the recorded history less the removal, as a valid conversation."""
    recorded = recorded_history(incident, f"without {removal.name}")
    left = paired(filter(None, (_what_is_left(entry, removal) for entry in recorded.entries)))
    if left != recorded.entries:
        left = opened(left)
    history = replace(recorded.holding(left), task=_task_without(incident, removal))
    if history.entries == recorded.entries and not history.task:
        raise LapseError(f"no run would be given {removal.name}, so there is nothing to leave out")
    return history


def _what_is_left(entry: Entry, removal: Removal) -> Entry | None:
    sentence = removal.sentence
    if sentence and entry.kind is not Kind.CALL and sentence in entry.text:
        rest = entry.text.replace(sentence, "")
        if rest.strip():
            return replace(entry.with_text(rest), said=entry.said.replace(sentence, ""))
    elif entry not in removal.entries:
        return entry
    # A call needs its result, and an answer its prompt.
    if entry.kind is Kind.RESULT:
        return replace(entry.with_text(_NO_OUTPUT), said="")
    if entry.opens_exchange:
        return replace(entry.with_text(CONTINUE), said="")
    return None


def _task_without(incident: Incident, removal: Removal) -> str:
    """Returns the task less the removal, or nothing if that leaves it as it is."""
    task = incident.task
    if removal.sentence and removal.sentence in task:
        return task.replace(removal.sentence, "").strip() or CONTINUE
    if incident.prompt and incident.prompt in removal.entries and task == incident.prompt.text:
        return CONTINUE
    return ""
