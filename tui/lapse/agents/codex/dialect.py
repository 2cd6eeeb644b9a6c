"""Codex's tools, and the notes that it writes in the user's role."""

import re

from lapse.transcript import fields
from lapse.transcript.call_text import CallText, describe_questions, describe_todos, template
from lapse.transcript.dialect import Dialect, Shell
from lapse.transcript.entry import INTERRUPT, Entry, Kind
from lapse.transcript.jsonl import Record, decode_object
from lapse.transcript.tool_arguments import (
    Actions,
    patch_actions,
    read_actions,
    search_actions,
    shell_actions,
)
from lapse.transcript.tools import actions_of, describe_call

_STEERING = re.compile(r"# AGENTS\.md instructions|<user_instructions>")
_HARNESS_TAG = re.compile(
    r"<(environment_context|turn_aborted|skill|subagent_notification|recommended_plugins|user_shell_command"
    r"|user_action|permissions instructions)>"
)
_SUMMARY_OPENING = "Another language model started"
_SHELLS = ("shell", "shell_command", "local_shell", "exec_command")
_OUTPUT_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process|Script|Original token count|Total output lines)\b.*\n)+"
    r"Output:\n*(?:Warning: truncated output.*\n)?(?:Total output lines: \d+\n+)?"
)
_BAD_NEWS = re.compile(r"^(?:.* code:? -?[1-9]\d*|.* running\b.*|Script failed)$", re.MULTILINE)


def user_text_entry(text: str) -> Entry:
    """Tells Codex's own notes from the human's prompts."""
    if text.startswith(_SUMMARY_OPENING):
        return Entry(Kind.SUMMARY, text)
    if _STEERING.match(text):
        return Entry(Kind.STEERING, text, name="AGENTS.md")
    if tag := _HARNESS_TAG.match(text):
        return Entry(Kind.INJECTED, text, name=INTERRUPT if tag[1] == "turn_aborted" else tag[1])
    return Entry(Kind.PROMPT, text)


def _exec_actions(arguments: Record) -> Actions:
    """In code mode `exec` takes a script that calls other tools. Elsewhere it is a shell."""
    if "input" not in arguments:
        return shell_actions(arguments)
    from lapse.agents.codex.code_mode import calls_in_script  # Every format loads this dialect.

    calls = calls_in_script(fields.text(arguments["input"]))
    return tuple(action for name, inner in calls if name != "exec" for action in actions_of(name, inner))


def _describe_script(arguments: Record) -> CallText:
    """Names the tools that a script calls."""
    from lapse.agents.codex.code_mode import calls_in_script

    script = fields.text(arguments.get("input"))
    calls = (f"{name} {describe_call(name, inner).gist}" for name, inner in calls_in_script(script))
    return CallText("; ".join(calls), script)


def _unwrap_output(output: str) -> str:
    """Drops the header. What it says of a command that failed, or still runs, moves to the end."""
    news = []
    header = _OUTPUT_HEADER.match(output)
    if header:
        output, news = output[header.end() :], _BAD_NEWS.findall(header[0])
    # Old versions report a command as JSON, and so does a script that prints a tool's answer.
    if output.startswith(('{"output":', '{"chunk_id":')):
        report = decode_object(output) or {}
        if isinstance(report.get("output"), str) and ("metadata" in report or "chunk_id" in report):
            output = report["output"]
            code = fields.mapping(report.get("metadata", report)).get("exit_code")
            if code:
                news.append(f"Exit code: {code}")
            elif code is None and "session_id" in report:
                news.append(f"Process running with session ID {report['session_id']}")
    if not news:
        return output
    return "\n".join([output.rstrip("\n"), *news]).lstrip("\n")


DIALECT = Dialect(
    tools={
        "apply_patch": patch_actions,
        "view_image": read_actions,
        "exec": _exec_actions,
        "write_stdin": shell_actions,  # It types into a program that still runs, which may be a shell.
        "grep_files": search_actions,
        **dict.fromkeys(_SHELLS, shell_actions),
    },
    describers={
        "exec": _describe_script,
        "write_stdin": template("waits for output", "of session {session_id}"),
        "wait": template("for script {cell_id}", "for {ids}"),
        "web_search": template("{query}", "{pattern} in", "{url}"),
        "tool_search": template("{query}"),
        "update_plan": describe_todos,
        "request_user_input": describe_questions,
        "spawn_agent": template("{task_name}:", "{message}"),
    },
    subagent_tools=("spawn_agent",),
    unwrap_output=_unwrap_output,
    shells=dict.fromkeys((*_SHELLS, "exec"), Shell(keeps_folder=False)),
    user_text=user_text_entry,
    summary_request="CONTEXT CHECKPOINT COMPACTION",
)
