"""Turns the arguments of a tool call into actions. Each agent's dialect pairs its tools with these functions.

Tools of one name differ between agents, so each function takes every spelling of an argument.
"""

import posixpath
import shlex
from collections.abc import Callable
from contextlib import suppress

from lapse.transcript import fields
from lapse.transcript.actions import Action, Command, Edit, Hunk, Read
from lapse.transcript.jsonl import Record, decode
from lapse.transcript.patches import edits_in_envelope, edits_in_patch

Actions = tuple[Action, ...]
ArgumentReader = Callable[[Record], Actions]

_PATH = ("file_path", "path", "filePath", "absolute_path", "notebook_path", "target_file", "filename")
_OLD = ("old_string", "oldText", "oldString", "old_str", "old_text")
_NEW = ("new_string", "newText", "newString", "new_str", "new_text", "new_source", "insert_text")
_CONTENT = ("content", "file_text", "contents", "text")
_EVERYWHERE = ("replace_all", "replaceAll", "allow_multiple")
_RANGE = ("offset", "limit", "view_range", "start_line", "end_line")
_ENVELOPE = "*** Begin Patch"


def write_actions(arguments: Record) -> Actions:
    path = fields.first_text(arguments, _PATH)
    return (Edit(path, "write", (Hunk("", fields.first_text(arguments, _CONTENT)),)),) if path else ()


def edit_actions(arguments: Record) -> Actions:
    path = fields.first_text(arguments, _PATH)
    edits = arguments.get("edits")
    if isinstance(edits, str):  # Some models send the list as a string, and agents accept that.
        with suppress(ValueError):
            edits = decode(edits)
    hunks = tuple(
        Hunk(fields.first_text(edit, _OLD), fields.first_text(edit, _NEW), any(map(edit.get, _EVERYWHERE)))
        for edit in fields.mappings(edits) or [arguments]
    )
    return (Edit(path, "modify", hunks),) if path else ()


def _delete_actions(arguments: Record) -> Actions:
    path = fields.first_text(arguments, _PATH)
    return (Edit(path, "delete"),) if path else ()


def read_actions(arguments: Record) -> Actions:
    paths = [
        fields.first_text(arguments, _PATH),
        *fields.texts(arguments.get("paths") or arguments.get("include")),
    ]
    return tuple(Read(path, whole=not any(map(arguments.get, _RANGE))) for path in paths if path)


def search_actions(arguments: Record) -> Actions:
    """Returns a read of each file or folder that the search is pointed at."""
    paths = fields.texts(arguments.get("paths")) or [
        fields.first_text(arguments, (*_PATH, "paths", "dir_path"))
    ]
    pattern = fields.first_text(arguments, ("pattern", "query", "regex")) or "?"
    only = fields.first_text(arguments, ("glob", "include", "include_pattern"))
    if only and not set(only) & set("*?{!"):
        paths = [posixpath.join(path, only) for path in paths]
    return tuple(Read(path, whole=False, pattern=pattern) for path in paths if path)


def _editor_actions(arguments: Record) -> Actions:
    verb = fields.text(arguments.get("command"))
    return {"view": read_actions, "create": write_actions}.get(verb, edit_actions)(arguments)


def patch_actions(arguments: Record) -> Actions:
    patch = fields.first_text(arguments, ("input", "patch", "patchText", "diff"))
    return tuple(edits_in_envelope(patch) if _ENVELOPE in patch else edits_in_patch(patch))


def shell_actions(arguments: Record) -> Actions:
    line = fields.first_text(arguments, ("command", "cmd", "keystrokes", "input", "chars"))
    if words := fields.texts(arguments.get("command")):
        through_shell = len(words) == 3 and words[1] in ("-c", "-lc", "-Command", "/c")
        line = words[2] if through_shell else shlex.join(words)
    if not line:
        return ()
    command = Command(line, fields.first_text(arguments, ("workdir", "working_directory", "dir_path", "cwd")))
    return (command, *edits_in_envelope(line)) if _ENVELOPE in line and "apply" in line else (command,)


COMMON_TOOLS: dict[str, ArgumentReader] = {
    **dict.fromkeys(("create", "create_file", "write_to_file"), write_actions),
    **dict.fromkeys(("edit_file", "str_replace", "search_replace"), edit_actions),
    "delete_file": _delete_actions,
    "view": read_actions,
    **dict.fromkeys(("read_text_file", "read_multiple_files"), read_actions),
    **dict.fromkeys(("search_files", "codebase_search"), search_actions),
    **dict.fromkeys(("str_replace_editor", "str_replace_based_edit_tool", "file_editor"), _editor_actions),
    **dict.fromkeys(
        ("run_command", "execute_bash", "bash_command", "run_terminal_cmd", "terminal"), shell_actions
    ),
}
"""The tools of providers, and of agents that have no folder of their own."""
