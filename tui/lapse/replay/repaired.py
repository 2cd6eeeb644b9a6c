"""An incident's history with its damage, and as `lapse audit --fix` would leave it."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from lapse.diagnosis.repair import Repair, repair
from lapse.errors import LapseError
from lapse.replay.incident import Incident, opening_prompt
from lapse.replay.slices import Slice, recorded_history
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Turn

# A comparison asks once to count its runs, and again for each agent.
_repair_of = lru_cache(maxsize=1)(repair)


def with_its_damage(recorded: Slice, incident: Incident) -> Slice:
    """Returns the recorded slice with its unpaired calls and results."""
    # Other slices leave out a call or result that lacks its other half. Here that is what is tested.
    return replace(recorded, entries=tuple(incident.history))


def repaired_history(incident: Incident, label: str) -> Slice:
    """Returns the incident's history in a repaired copy. Raises if that would test nothing."""
    transcript = incident.diagnosis.transcript
    if incident.thread.file != transcript.main.file:
        raise LapseError("open this subagent's own file to replay it repaired", incident.thread.file)
    done = _repair_of(transcript)
    thread = done.copy.transcript.thread(incident.thread.id)
    turn = _counterpart(incident.thread.turn(incident.turn), thread, done)
    entries, task = _without_task(turn, thread, incident)
    damaged = with_its_damage(recorded_history(incident, label), incident)
    if not task and _texts(entries) == _texts(damaged.entries):
        raise LapseError(f"a repair changes nothing in the history of turn {incident.turn}", thread.file)
    grown = sum(entry.tokens for entry in entries) - sum(entry.tokens for entry in damaged.entries)
    return replace(damaged, entries=entries, tokens=max(0, damaged.tokens + grown), task=task)


def _counterpart(turn: Turn, thread: Thread, done: Repair) -> Turn:
    """Finds a turn again in the repaired thread."""
    # A repair renumbers turns. A line tells them apart, or in a file of one line, what was said.
    later = [other for other in thread.turns if done.copy.original_line(other.line) >= turn.line]
    if not later:
        raise LapseError(f"a repair leaves out turn {turn.number} itself", thread.file)
    return next((other for other in later if _texts(other.entries) == _texts(turn.entries)), later[0])


def _without_task(turn: Turn, thread: Thread, incident: Incident) -> tuple[tuple[Entry, ...], str]:
    """The history, and the task if it is another: a repair can merge an unanswered prompt into it."""
    recorded, opening = incident.prompt, opening_prompt(thread, turn.number)
    if recorded is None or opening is None:
        return tuple(turn.context), ""
    blocks = [e for e in turn.context if e.kind is Kind.PROMPT and e.place is opening.place]
    merged = "\n\n".join(block.text for block in blocks)
    was = [e for e in incident.thread.context_at(incident.turn) if e.place is recorded.place]
    if merged == "\n\n".join(entry.text for entry in was if entry.kind is Kind.PROMPT):
        return tuple(entry for entry in turn.context if entry is not opening), ""
    task = merged
    if incident.task != recorded.text:  # The user's own task takes the place of the last block alone.
        task = merged.removesuffix(recorded.text) + incident.task
    return tuple(entry for entry in turn.context if entry not in blocks), task


def _texts(entries: Iterable[Entry]) -> list[tuple[Kind, str, int]]:
    return [(entry.kind, entry.call_id, entry.digest) for entry in entries]
