"""Claude Code's tools, and the notes that it writes in the user's role."""

import re

from lapse.transcript import fields
from lapse.transcript.call_text import CallText, describe_plan, describe_questions, describe_todos, template
from lapse.transcript.dialect import Dialect, Shell
from lapse.transcript.entry import INTERRUPT, Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.tool_arguments import (
    edit_actions,
    read_actions,
    search_actions,
    shell_actions,
    write_actions,
)

SLASH_COMMAND = "slash command"

_SUBAGENT_TOOLS = ("Agent", "Task")
_HARNESS_TAG = re.compile(
    r"\s*<(system-reminder|local-command-[a-z]+|task-notification|bash-(?:input|stdout|stderr)|ide_[a-z_]+"
    r"|user-prompt-submit-hook|teammate-message)[\s>]"
)
_HOOK_NOTICE = re.compile(
    r"(?P<stop>(?:\w+ )?[Oo]peration (?:stopped|blocked) by hook:)|[A-Z]\w+ hook (?:feedback|error):"
)
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)
_TAGGED_OUTPUT = re.compile(r"<(tool_use_error|persisted-output)>\n?(.*)</\1>\s*", re.DOTALL)


def user_text_entry(text: str) -> Entry:
    """The user role carries the harness's notes as well as the human's prompts."""
    if tag := _HARNESS_TAG.match(text):
        return Entry(Kind.INJECTED, text, name=tag[1])
    if text.startswith("[Request interrupted by user"):
        return Entry(Kind.INJECTED, text, name=INTERRUPT)
    if notice := _HOOK_NOTICE.match(text):
        return Entry(Kind.INJECTED, text, name="hook", interrupted=bool(notice["stop"]))
    if text.startswith(("<command-name>", "<command-message>")):
        arguments = _COMMAND_ARGUMENTS.search(text)
        said = arguments[1].strip() if arguments else ""
        return Entry(Kind.PROMPT if said else Kind.INJECTED, text, name=SLASH_COMMAND, said=said)
    return Entry(Kind.PROMPT, text)


def _describe_message(arguments: Record) -> CallText:
    recipient = fields.first_text(arguments, ("to", "recipient")) or "all"
    return CallText(
        f"to {recipient}: {fields.first_text(arguments, ('summary', 'content', 'message', 'type'))}"
    )


def _unwrap_output(output: str) -> str:
    tagged = _TAGGED_OUTPUT.fullmatch(output)
    return tagged[2] if tagged else output


DIALECT = Dialect(
    tools={
        "Write": write_actions,
        "Edit": edit_actions,
        "MultiEdit": edit_actions,
        "NotebookEdit": edit_actions,
        "Read": read_actions,
        "NotebookRead": read_actions,
        "Grep": search_actions,
        "Bash": shell_actions,
        "PowerShell": shell_actions,
        "Monitor": shell_actions,
    },
    describers={
        "Glob": template("{pattern}", "in {path}"),
        "Grep": template("{pattern}", "in {glob}"),
        "LSP": template("{operation}", "in {filePath}"),
        "ToolSearch": template("{query}"),
        "WebSearch": template("{query}"),
        "WebFetch": template("{url}"),
        "Skill": template("{skill}", "{command}", "{args}"),
        **dict.fromkeys(_SUBAGENT_TOOLS, template("{description}", "({subagent_type})")),
        "SendMessage": _describe_message,
        "TodoWrite": describe_todos,
        "TaskCreate": template("{subject}"),
        "TaskUpdate": template("#{taskId}", "{status}", "{subject}", "for {owner}", "after {addBlockedBy}"),
        "TaskGet": template("#{taskId}"),
        "AskUserQuestion": describe_questions,
        "ExitPlanMode": describe_plan,
    },
    subagent_tools=_SUBAGENT_TOOLS,
    unwrap_output=_unwrap_output,
    shells={"Bash": Shell(keeps_folder=True, reset_notice="Shell cwd was reset to")},
    user_text=user_text_entry,
    summary_opening="This session is being continued",
    summary_request="create a detailed summary of the",
    thread_header="x-claude-code-agent-id",
)
