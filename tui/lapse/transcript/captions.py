"""Short, printable descriptions of entries and turns."""

from lapse.printable import one_line
from lapse.transcript.actions import Command
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Turn
from lapse.units import counted, short_count

SOURCE_NAMES = ("not recorded", "instructions", "summary", "conversation", "tool results")
"""In the order of `Split`."""


def entry_label(entry: Entry) -> str:
    """tool result Bash (failed)."""
    flags = {"mid-turn": entry.mid_turn, "cleared": entry.cleared, "refused": entry.refused}
    marks = [
        name for name, is_set in (flags | {"failed": entry.failed and not entry.refused}).items() if is_set
    ]
    return one_line(" ".join([entry.kind, entry.name, *(f"({mark})" for mark in marks)]), 80)


def entry_caption(entry: Entry) -> str:
    return f"{entry_label(entry)} · line {entry.line} · ~{short_count(entry.tokens)} tokens"


def entry_gist(entry: Entry, project: str = "", width: int = 200) -> str:
    """The command or the files of a call, and the opening words of anything else."""
    if entry.kind is not Kind.CALL:
        return one_line(entry.said or entry.text, width)
    targets = [
        action.text if isinstance(action, Command) else short_path(action.path, project)
        for action in entry.actions
    ]
    return one_line(" ".join(dict.fromkeys(targets)) or entry.text, width)


def short_path(path: str, project: str) -> str:
    root = project.rstrip("/\\")
    inside = root and path.startswith(root) and path[len(root) : len(root) + 1] in ("/", "\\")
    return path[len(root) + 1 :] if inside else path


def base_name(path: str) -> str:
    """A file's or folder's own name, whichever system wrote its path."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def turn_gist(turn: Turn, project: str = "", width: int = 200) -> tuple[str, str]:
    """What the model did at a turn: a tool and its target, or no tool and the reply."""
    calls = [entry for entry in turn.entries if entry.kind is Kind.CALL]
    if calls:
        more = f" +{len(calls) - 1}" if len(calls) > 1 else ""
        return one_line(calls[0].name, 24) + more, entry_gist(calls[0], project, width)
    replies = (entry_gist(entry, width=width) for entry in turn.entries if entry.kind is Kind.REPLY)
    return "", next(filter(None, replies), "(no text)")


def thread_caption(thread: Thread) -> str:
    name = f"subagent {thread.title or thread.id}" if thread.parent else "main thread"
    return f"{one_line(name, 80)}, {counted(len(thread.turns), 'turn')}"


def tokens_caption(turn: Turn) -> str:
    return f"~{turn.input_tokens:,} tokens (estimated)" if turn.estimated else f"{turn.input_tokens:,} tokens"
