"""Makes the entries for a tool's call and its result, whichever agent the tool belongs to."""

import json
import re

from lapse.transcript import fields
from lapse.transcript.call_text import CallText, general_gist
from lapse.transcript.dialect import argument_readers, dialects
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record, decode_object, encode
from lapse.transcript.tokens import measure
from lapse.transcript.tool_arguments import Actions

# How tools say that they did not run. Only the start of a result is searched: the rest may quote anything.
_REFUSAL = re.compile(
    r"user doesn't want to|<tool_use_error>|permission (?:to use|for this)|haven't granted|requires? approval"
    r"|rejected by|user rejected|user denied|denied by|was blocked|blocked by|hook error|hook \S+ denied"
    r"|patch rejected"
    r"|verification failed|unsupported call|operation cancelled|not allowed|tool \S+ not found"
    r"|execution (?:blocked|denied)|failed: [^\n]{0,60}\bRejected\(|rejected: ",
    re.IGNORECASE,
)
_NOTE_ON_REFUSAL = re.compile(
    r"(?:the user said|with the following feedback):\s*(.+?)\s*(?:\n\nNote: |\Z)", re.DOTALL
)
_EXIT_CODE = re.compile(
    r'^(?:Exit [cC]ode:?|(?:Process|Command) exited with code) (-?\d+)|"exit_code": ?(\d+)', re.M
)
GUARD_DENIED = "Denied by the Lapse guard"
"""Opens the guard's reason. Old logs hold it, so it cannot change."""
# A hook's refusal is not always flagged as an error, and some agents put their own words before it.
_BLOCKED = re.compile(rf"Tool execution blocked|(?:[^\n]{{0,80}}: )?{GUARD_DENIED}")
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
    if failed or _BLOCKED.match(output):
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
    return first_line.startswith(("Error", "Script failed")) or bool(_REFUSAL.search(first_line[:80]))


def bare_output(output: str) -> str:
    """A result without the ids, timings and tags that its agent put around it."""
    for dialect in dialects():
        if dialect.unwrap_output:
            output = dialect.unwrap_output(output)
    return output


def describe_call(name: str, arguments: Record) -> CallText:
    """Words a call as the first dialect that can, or else in the general form."""
    for dialect in dialects():
        if name in dialect.describers:
            described = dialect.describers[name](arguments)
            if described.gist:
                return described
    return CallText(general_gist(arguments))


def actions_of(name: str, arguments: object) -> Actions:
    read = argument_readers().get(_bare(name))
    return read(arguments_of(arguments)) if read else ()


def is_coding_tool(name: str) -> bool:
    """Whether it edits, reads or runs commands, as some tool of every agent does."""
    return _bare(name) in argument_readers()


def arguments_of(arguments: object) -> Record:
    """A call's arguments as an object. Free-form input stands under `input`."""
    if not isinstance(arguments, str):
        return fields.mapping(arguments)
    decoded = decode_object(arguments) if arguments.lstrip().startswith("{") else None
    return {"input": arguments} if decoded is None else decoded


def _bare(name: str) -> str:
    return name.rpartition("__")[2].rpartition(".")[2].lower()
