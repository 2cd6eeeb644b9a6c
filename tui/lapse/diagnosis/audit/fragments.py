"""Which answers were cut off before their stream ended."""

from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.model import Thread, Turn

_BROKEN_OFF = ("aborted", "error")
_LAST_MARKS = (*".!?)]}`*\"'。！？",)


def cut_off_entries(thread: Thread) -> set[Entry]:
    """The last entry of each such answer.

    Some agents never record why a reply ended, and others only now and then. So a missing reason counts only
    where most turns have one, and the reply also ends in mid-sentence. The last reply may still be coming.
    """
    unexplained = [turn for turn in thread.turns if not turn.stop]
    cut = [turn for turn in thread.turns if turn.stop in _BROKEN_OFF]
    if len(unexplained) * 2 <= len(thread.turns):
        cut += [turn for turn in unexplained if _ends_abruptly(turn) and not _is_the_end(turn, thread)]
    last_entries = (next((e for e in reversed(turn.entries) if e.kind in FROM_MODEL), None) for turn in cut)
    return {entry for entry in last_entries if entry and entry.kind is not Kind.CALL}


def _ends_abruptly(turn: Turn) -> bool:
    if not turn.entries or any(entry.kind is Kind.CALL for entry in turn.entries):
        return False
    last = turn.entries[-1]
    return last.kind is Kind.REASONING or not last.text.rstrip().endswith(_LAST_MARKS)


def _is_the_end(turn: Turn, thread: Thread) -> bool:
    final = thread.final_context
    return turn is thread.turns[-1] and turn.entries[-1] in final.history[final.length - 1 : final.length]
