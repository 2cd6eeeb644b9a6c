"""Reads the calls of every agent's edit, shell and read tools into actions.

One table serves all formats, since a chat file or a request log can hold any agent's calls.
"""

import json
import re
import shlex
from collections.abc import Callable
from contextlib import suppress

from lapse.transcript.actions import Action, Command, Edit, Hunk, Read
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats import fields
from lapse.transcript.formats.code_mode import calls_in_script
from lapse.transcript.jsonl import Record, decode, decode_object, encode
from lapse.transcript.patches import edits_in_envelope, edits_in_patch
from lapse.transcript.tokens import measure

Actions = tuple[Action, ...]

_PATH = ("file_path", "path", "filePath", "absolute_path", "notebook_path", "target_file", "filename")
_OLD = ("old_string", "oldText", "oldString", "old_str", "old_text")
_NEW = ("new_string", "newText", "newString", "new_str", "new_text", "new_source", "insert_text")
_CONTENT = ("content", "file_text", "contents", "text")
_EVERYWHERE = ("replace_all", "replaceAll", "allow_multiple")
_RANGE = ("offset", "limit", "view_range", "start_line", "end_line")
_ENVELOPE = "*** Begin Patch"

# How tools say that they did not run. Only the start of a result is searched: the rest may quote anything.
_REFUSAL = re.compile(
    r"user doesn't want to|<tool_use_error>|permission (?:to use|for this)|haven't granted|requires? approval"
    r"|rejected by|user rejected|user denied|denied by|was blocked|blocked by|hook error|patch rejected"
    r"|verification failed|unsupported call|operation cancelled|not allowed|tool \S+ not found",
    re.IGNORECASE,
)
_NOTE_ON_REFUSAL = re.compile(
    r"(?:the user said|with the following feedback):\s*(.+?)\s*(?:\n\nNote: |\Z)", re.DOTALL
)
_EXIT_CODE = re.compile(
    r'^(?:Exit [cC]ode:?|(?:Process|Command) exited with code) (-?\d+)|"exit_code": ?(\d+)', re.M
)
_RESULT_HEAD = 240


def call_entry(name: str, call_id: str, arguments: object) -> Entry:
    """`arguments` is an object, a string of JSON, or the raw input of a free-form tool."""
    shown = arguments if isinstance(arguments, str) else encode({} if arguments is None else arguments)
    entry = Entry(Kind.CALL, shown, actions_of(name, arguments), "assistant", name, call_id)
    if shown is not arguments and "\\ud" in shown:  # Encoding hides a lone surrogate behind an escape.
        _, entry.lone_surrogate = measure(json.dumps(arguments, ensure_ascii=False))
    return entry


def result_entry(call_id: str, output: str, *, failed: bool = False) -> Entry:
    entry = Entry(Kind.RESULT, output, (), "tool", "", call_id)
    if failed:
        entry.failed = True
        head = output[:_RESULT_HEAD]
        entry.refused = not _EXIT_CODE.search(head) and bool(_REFUSAL.search(head))
        if entry.refused and (note := _NOTE_ON_REFUSAL.search(output)):
            entry.said = note[1]
    return entry


def reads_as_failure(output: str) -> bool:
    """For logs that do not flag errors: whether the result's own words say that it failed."""
    head = output[:_RESULT_HEAD]
    if code := _EXIT_CODE.search(head):
        return (code[1] or code[2]) != "0"
    first_line = head.partition("\n")[0]
    return first_line.startswith(("Error", "Script failed")) or bool(_REFUSAL.search(first_line[:60]))


def bare_output(output: str) -> str:
    """A result without the heading of ids and timings that some agents put above it."""
    heading, mark, _ = output[:_RESULT_HEAD].partition("\nOutput:\n")
    return output[len(heading) + len(mark) :] if mark else output


def actions_of(name: str, arguments: object) -> Actions:
    read = _TOOLS.get(_bare(name))
    return read(arguments_of(arguments)) if read else ()


def is_coding_tool(name: str) -> bool:
    """Whether it edits, reads or runs commands, as some tool of every agent does."""
    return _bare(name) in _TOOLS


def arguments_of(arguments: object) -> Record:
    """A call's arguments as an object. Free-form input stands under `input`."""
    if not isinstance(arguments, str):
        return fields.mapping(arguments)
    decoded = decode_object(arguments) if arguments.lstrip().startswith("{") else None
    return {"input": arguments} if decoded is None else decoded


def _bare(name: str) -> str:
    return name.rpartition("__")[2].rpartition(".")[2].lower()


def _write(arguments: Record) -> Actions:
    path = fields.first_text(arguments, _PATH)
    return (Edit(path, "write", (Hunk("", fields.first_text(arguments, _CONTENT)),)),) if path else ()


def _modify(arguments: Record) -> Actions:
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


def _delete(arguments: Record) -> Actions:
    path = fields.first_text(arguments, _PATH)
    return (Edit(path, "delete"),) if path else ()


def _read(arguments: Record) -> Actions:
    paths = [
        fields.first_text(arguments, _PATH),
        *fields.texts(arguments.get("paths") or arguments.get("include")),
    ]
    return tuple(Read(path, whole=not any(map(arguments.get, _RANGE))) for path in paths if path)


def _search(arguments: Record) -> Actions:
    """Only a search that names a file counts. One through a folder is better known by its pattern."""
    path = fields.first_text(arguments, _PATH)
    return (Read(path, whole=False),) if "." in path.rpartition("/")[2].rstrip(".") else ()


def _editor(arguments: Record) -> Actions:
    verb = fields.text(arguments.get("command"))
    return {"view": _read, "create": _write}.get(verb, _modify)(arguments)


def _patch(arguments: Record) -> Actions:
    patch = fields.first_text(arguments, ("input", "patch", "patchText", "diff"))
    return tuple(edits_in_envelope(patch) if _ENVELOPE in patch else edits_in_patch(patch))


def _shell(arguments: Record) -> Actions:
    line = fields.first_text(arguments, ("command", "cmd", "keystrokes", "input"))
    if words := fields.texts(arguments.get("command")):
        through_shell = len(words) == 3 and words[1] in ("-c", "-lc", "-Command")
        line = words[2] if through_shell else shlex.join(words)
    if not line:
        return ()
    command = Command(line, fields.first_text(arguments, ("workdir", "working_directory", "dir_path", "cwd")))
    return (command, *edits_in_envelope(line)) if _ENVELOPE in line and "apply" in line else (command,)


def _script(arguments: Record) -> Actions:
    calls = calls_in_script(fields.text(arguments.get("input")))
    found = tuple(action for name, inner in calls if name != "exec" for action in actions_of(name, inner))
    return found if "input" in arguments else _shell(arguments)


_TOOLS: dict[str, Callable[[Record], Actions]] = {
    name: read
    for read, names in (
        (_write, "write write_file create create_file write_to_file"),
        (_modify, "edit multiedit notebookedit replace edit_file str_replace search_replace"),
        (_delete, "delete_file"),
        (_read, "read read_file read_many_files notebookread view view_image"),
        (_search, "grep grep_search search_file_content"),
        (_editor, "str_replace_editor str_replace_based_edit_tool file_editor"),
        (_patch, "apply_patch patch"),
        (
            _shell,
            "bash shell shell_command local_shell exec_command run_shell_command run_command powershell",
        ),
        (_shell, "execute_bash bash_command run_terminal_cmd terminal"),
        (_script, "exec"),
    )
    for name in names.split()
}
