"""opencode's tools, and the notes that it writes in the user's role."""

import re

from lapse.transcript.call_text import describe_questions, describe_todos, template
from lapse.transcript.dialect import Dialect
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.tool_arguments import (
    edit_actions,
    patch_actions,
    read_actions,
    search_actions,
    shell_actions,
    write_actions,
)

_FILE_OPENING = re.compile(r"<path>.*</path>\n<type>\w+</type>\n<(content|entries)>\n?")


def _user_text_entry(text: str) -> Entry:
    """Tells the question that opencode puts before a summary from the user's prompts."""
    if text.removesuffix("\n") == "What did we do so far?":
        return Entry(Kind.INJECTED, text, name="note")
    return Entry(Kind.PROMPT, text)


def _unwrap_output(output: str) -> str:
    """Drops the tags around a file or a folder that was read."""
    opening = _FILE_OPENING.match(output)
    if not opening:
        return output
    return output[opening.end() :].removesuffix(f"</{opening[1]}>")


DIALECT = Dialect(
    tools={
        "write": write_actions,
        "edit": edit_actions,
        "multiedit": edit_actions,
        "read": read_actions,
        "grep": search_actions,
        "patch": patch_actions,
        "apply_patch": patch_actions,
        "bash": shell_actions,
    },
    describers={
        "glob": template("{pattern}", "in {path}"),
        "grep": template("{pattern}", "in {include}"),
        "webfetch": template("{url}"),
        "task": template("{description}", "({subagent_type})"),
        "todowrite": describe_todos,
        "question": describe_questions,
    },
    subagent_tools=("task",),
    unwrap_output=_unwrap_output,
    user_text=_user_text_entry,
)
