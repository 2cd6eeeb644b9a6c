"""pi's tools, and the notes that it writes in the user's role."""

import re

from lapse.transcript.call_text import template
from lapse.transcript.dialect import Dialect
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.tool_arguments import (
    edit_actions,
    read_actions,
    search_actions,
    shell_actions,
    write_actions,
)

_USERS_COMMAND = re.compile(r"Ran `.*`\n(?:```|\(no output\))")


def _user_text_entry(text: str) -> Entry:
    """Tells pi's report of a command that the user ran from the user's prompts."""
    if _USERS_COMMAND.match(text):
        return Entry(Kind.INJECTED, text, name="note")
    return Entry(Kind.PROMPT, text)


DIALECT = Dialect(
    tools={
        "write": write_actions,
        "edit": edit_actions,
        "read": read_actions,
        "grep": search_actions,
        "bash": shell_actions,
    },
    describers={"find": template("{pattern}", "in {path}"), "grep": template("{pattern}", "in {glob}")},
    user_text=_user_text_entry,
    summary_opening="The conversation history before",
)
