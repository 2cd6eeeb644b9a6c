"""Gemini CLI's tools, and the notes that it writes in the user's role."""

import re

from lapse.transcript.call_text import describe_questions, describe_todos, template
from lapse.transcript.dialect import Dialect, Shell
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.tool_arguments import (
    edit_actions,
    read_actions,
    search_actions,
    shell_actions,
    write_actions,
)

_UNTRUSTED = re.compile(r"<untrusted_context>\n(.*)\n</untrusted_context>\s*", re.DOTALL)
_SHELL_REPORT = re.compile(
    r"(?:Command: .*\nDirectory: .*\n)?Output: (?:\(empty\)|((?s:.*)))\nProcess Group PGID: \S+\s*"
)


def _user_text_entry(text: str) -> Entry:
    """Tells the description of the project, and what hooks add, from the user's prompts."""
    if text.lstrip().startswith("<session_context>"):
        return Entry(Kind.INJECTED, text, name="session_context")
    if text.startswith("<hook_context>"):
        return Entry(Kind.INJECTED, text, name="hook_context")
    return Entry(Kind.PROMPT, text)


def _unwrap_output(output: str) -> str:
    """Drops the warning tags around a result, and the labels around a command's output."""
    for wrapper in (_UNTRUSTED, _SHELL_REPORT):
        wrapped = wrapper.fullmatch(output)
        if wrapped:
            output = wrapped[1] or ""
    return output


DIALECT = Dialect(
    tools={
        "write_file": write_actions,
        "replace": edit_actions,
        "read_file": read_actions,
        "read_many_files": read_actions,
        "grep_search": search_actions,
        "search_file_content": search_actions,
        "run_shell_command": shell_actions,
    },
    describers={
        **dict.fromkeys(
            ("glob", "grep_search", "search_file_content"), template("{pattern}", "in {dir_path}")
        ),
        "write_todos": describe_todos,
        "ask_user": describe_questions,
    },
    unwrap_output=_unwrap_output,
    shells={"run_shell_command": Shell(keeps_folder=False)},
    user_text=_user_text_entry,
    summary_opening="<state_snapshot>",
)
