"""Copilot CLI's tools, and the notes that it writes in the user's role."""

import re

from lapse.transcript.call_text import describe_plan, describe_questions, template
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

_OPENING_TAG = re.compile(r"\s*<([a-z_-]+)[\s>]")
_NOTE_TAGS = ("system_notification", "system_reminder", "skill-context", "user_shell_command_output")
_SUMMARY = re.compile(r"(?:Some of the|The) conversation history has been summarized")
_DATED_PROMPT = re.compile(
    r"<current_datetime>[^<]*</current_datetime>\s*(.*?)\s*(?:<system_reminder>|<tagged_files>|\Z)", re.DOTALL
)
_SUCCESS = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code 0>")


def note_name(text: str) -> str:
    """Names one of the CLI's notes by the tag that opens it."""
    tag = _OPENING_TAG.match(text)
    return tag[1] if tag else "note"


def _user_text_entry(text: str) -> Entry:
    """Tells who wrote a message in a request, which lacks the marks that the CLI's own log has."""
    if note_name(text) in _NOTE_TAGS:
        return Entry(Kind.INJECTED, text, name=note_name(text))
    if _SUMMARY.match(text):
        return Entry(Kind.SUMMARY, text)
    if dated := _DATED_PROMPT.match(text):
        return Entry(Kind.PROMPT, text, said=dated[1])
    return Entry(Kind.PROMPT, text)


def _unwrap_output(output: str) -> str:
    """Drops the line that closes the output of a command that went well."""
    last_line = output.rfind("\n") + 1
    return output[:last_line] if _SUCCESS.fullmatch(output, last_line) else output


DIALECT = Dialect(
    tools={
        "create": write_actions,
        "edit": edit_actions,
        "apply_patch": patch_actions,
        "view": read_actions,
        "grep": search_actions,
        "rg": search_actions,
        "bash": shell_actions,
        "powershell": shell_actions,
        # These type into a shell that is still running.
        "write_bash": shell_actions,
        "write_powershell": shell_actions,
    },
    describers={
        "glob": template("{pattern}", "in {path}", "in {paths}"),
        **dict.fromkeys(("grep", "rg"), template("{pattern}", "in {glob}")),
        "web_fetch": template("{url}"),
        "task": template("{description}", "({agent_type})"),
        "read_agent": template("{agent_id}"),
        **dict.fromkeys(
            ("read_bash", "read_powershell", "stop_bash", "stop_powershell"), template("shell {shellId}")
        ),
        **dict.fromkeys(("sql", "session_store_sql"), template("{description}")),
        "ask_user": describe_questions,
        "exit_plan_mode": describe_plan,
    },
    subagent_tools=("task",),
    unwrap_output=_unwrap_output,
    user_text=_user_text_entry,
    summary_request="create a detailed summary of the conversation so far",
)
