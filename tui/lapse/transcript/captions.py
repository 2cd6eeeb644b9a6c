"""Short, printable descriptions of entries and turns."""

import re

from lapse.printable import one_line
from lapse.transcript.actions import Action, Command, Read
from lapse.transcript.call_text import spelt_out
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.model import Thread, Turn
from lapse.transcript.tools import arguments_of, bare_output, describe_call
from lapse.units import counted, short_count

SOURCE_NAMES = ("not recorded", "instructions", "summary", "conversation", "tool results")
"""In the order of `Split`."""
_OPENING_CD = re.compile(r"cd ([^&;\n]{1,400}?) ?(?:&&|;)")


def entry_label(entry: Entry) -> str:
    """Names an entry, as in `tool result Bash (failed)`."""
    flags = {"mid-turn": entry.mid_turn, "cleared": entry.cleared, "refused": entry.refused}
    marks = [
        name for name, is_set in (flags | {"failed": entry.failed and not entry.refused}).items() if is_set
    ]
    return one_line(" ".join([entry.kind, tool_title(entry.name), *(f"({mark})" for mark in marks)]), 80)


def tool_title(name: str) -> str:
    """Names a tool, and after it the MCP server that it belongs to, if any."""
    server, _, tool = name.removeprefix("mcp__").rpartition("__")
    if name.startswith("mcp__") and server:
        return f"{tool} ({server})"
    return name


def entry_caption(entry: Entry) -> str:
    return f"{entry_label(entry)} · line {entry.line} · ~{short_count(entry.tokens)} tokens"


def entry_gist(entry: Entry, project: str = "", width: int = 200) -> str:
    """What a call does, and the opening words of anything else."""
    if entry.kind is Kind.RESULT:
        return one_line(entry.said or bare_output(entry.text), width)
    if entry.kind is not Kind.CALL:
        return one_line(entry.said or entry.text, width)
    targets = [_target(action, project) for action in entry.actions]
    if targets:
        return one_line(" ".join(dict.fromkeys(targets)), width)
    return one_line(describe_call(entry.name, _arguments(entry, project)).gist, width)


def call_body(call: Entry, project: str) -> str:
    """All of a call that is no command or edit: in its tool's own form, or else argument by argument."""
    arguments = _arguments(call, project)
    if arguments.get("input") == call.text:  # The tool takes free text.
        return call.text
    return describe_call(call.name, arguments).body or spelt_out(arguments)


def _arguments(call: Entry, project: str) -> Record:
    """A call's arguments, with those that are paths given from the project's root."""
    arguments = arguments_of(call.text)
    return arguments | {k: short_path(v, project) for k, v in arguments.items() if isinstance(v, str)}


def _target(action: Action, project: str) -> str:
    if isinstance(action, Command):
        # Agents open many commands with a `cd` to where they already are, which would fill a short line.
        opening = _OPENING_CD.match(action.text)
        if opening and project and opening[1].strip("'\"").rstrip("/") == project:
            return action.text[opening.end() :]
        return action.text
    if isinstance(action, Read) and action.pattern:
        return f"{action.pattern} in {short_path(action.path, project)}"
    return short_path(action.path, project)


def short_path(path: str, project: str) -> str:
    root = project.rstrip("/\\")
    inside = root and path.startswith(root) and path[len(root) : len(root) + 1] in ("/", "\\")
    if inside:
        return path[len(root) + 1 :]
    return path


def base_name(path: str) -> str:
    """A file's or folder's own name, whichever system wrote its path."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def turn_gist(turn: Turn, project: str = "", width: int = 200) -> tuple[str, str]:
    """What the model did at a turn: a tool and its target, or no tool and the reply."""
    calls = [entry for entry in turn.entries if entry.kind is Kind.CALL]
    if calls:
        tool = one_line(tool_title(calls[0].name).partition(" (")[0], 24)
        if len(calls) > 1:
            tool += f" +{len(calls) - 1}"
        return tool, entry_gist(calls[0], project, width)
    replies = (entry_gist(entry, width=width) for entry in turn.entries if entry.kind is Kind.REPLY)
    return "", next(filter(None, replies), "(no text)")


def thread_caption(thread: Thread) -> str:
    name = "main thread"
    if thread.parent:
        name = f"subagent {thread.title or thread.id}"
    return f"{one_line(name, 80)}, {counted(len(thread.turns), 'turn')}"


def tokens_caption(turn: Turn) -> str:
    if turn.estimated:
        return f"~{turn.input_tokens:,} tokens (estimated)"
    return f"{turn.input_tokens:,} tokens"
